"""Dates in numbers, or with the month's name in any language. What a column does not show, the user is asked."""

import re
import unicodedata
from collections.abc import Collection
from datetime import date
from functools import cache
from itertools import pairwise

from dkt.ingest.column import BadCell

NUMERIC = re.compile(r"(\d{4}|\d\d?)\s?([./年년-])\s?(\d\d?)\s?[./月월-]\s?(\d{4}|\d\d?)[.日일]?(?:\W*\w\))?")
MONTHS = "january february march april may june july august september october november december"
NO_DATE = "{} is not a date. Write dates like 2026-01-31, or name another --column time=NAME."


def order_shown(days: Collection[str]) -> str | None:
    """Whether the day or the month comes first, if these dates show it."""
    dates = [match for day in days if (match := NUMERIC.fullmatch(day)) and len(match[1]) < 4]
    if any(match[2] == "-" and len(match[4]) < 4 for match in dates):  # 26-03-14 may begin with its year
        return None
    if any(int(match[3]) > 12 for match in dates):
        return "month-first"
    return "day-first" if any(int(match[1]) > 12 or match[2] == "." for match in dates) else None


def language_shown(days: Collection[str]) -> str | None:
    """A language that has all these months' names, unless it is English or another has them for other months."""
    names = [_month_names()[name] for day in days if not NUMERIC.fullmatch(day) and (name := _month_name(day))]
    languages = set.intersection(*map(set, names)) if names else set()
    if len({tuple(name[language] for name in names) for language in languages}) != 1:
        return None
    return None if "en" in languages else next(language for language in names[0] if language in languages)


def a_day(text: str, order: str | None, language: str | None) -> date:
    match = NUMERIC.fullmatch(text)
    year, month, day = _numeric(match, order) if match else _worded(text, language)
    try:
        return date(year if year > 99 else year + (2000 if year < 70 else 1900), month, day)
    except ValueError, OverflowError:
        raise BadCell(f"{{}} is not a date when read {order}." if order else NO_DATE) from None


def _numeric(match: re.Match[str], order: str | None) -> tuple[int, int, int]:
    first, second, third = int(match[1]), int(match[3]), int(match[4])
    if len(match[1]) == 4 or order == "year-first":
        return first, second, third
    if not order and first != second:
        raise BadCell("{} can be read in several ways. Pass --dates day-first, month-first or --dates year-first.")
    return (third, first, second) if order == "month-first" else (third, second, first)


def _worded(text: str, language: str | None) -> tuple[int, int, int]:
    name, numbers = _month_name(text), [int(number) for number in re.findall(r"\d+", text)]
    # Beside the day and the year, a number can only be of the month's name, as in `tháng 3`.
    if not name or len(numbers) != 2 + len(re.findall(r"\d+", name)):
        raise BadCell(NO_DATE)
    months = _month_names()[name]
    if language not in months and len(set(months.values())) > 1:
        choices = " or ".join(f"--language {one}" for one in {month: one for one, month in months.items()}.values())
        raise BadCell(f"{{}} is in one month or another, by its language. Pass {choices}.")
    year, day = (numbers[0], numbers[-1]) if numbers[0] > 31 else (numbers[-1], numbers[0])
    return year, months.get(language or "") or next(iter(months.values())), day


def _month_name(text: str) -> str:
    """`Sat` and `de` are months somewhere, so go by length."""
    words = re.findall(r"\d+|[^\d\s.,'’/-]+", unicodedata.normalize("NFC", text).lower())
    names = [name for name in [*words, *map(" ".join, pairwise(words))] if name in _month_names()]
    return max(reversed(names), key=len, default="")


@cache
def _month_names() -> dict[str, dict[str, int]]:
    """Each name's month, in each language that has it."""
    from dateparser.languages.loader import default_loader

    names: dict[str, dict[str, int]] = {}
    for locale in default_loader.get_locales():
        for month, english in enumerate(MONTHS.split(), 1):
            for name in locale.info.get(english, []):
                months = names.setdefault(unicodedata.normalize("NFC", name).lower().strip("."), {})
                if months.get("en", month) == month:  # English comes first, and its `mar` is nobody's May
                    months[locale.shortname] = month
    return names
