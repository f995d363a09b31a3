"""Dates in any order and language. Where day and month cannot be told apart, the user is asked."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from typing import Any

from dkt.ingest.column import BadCell, quote

NUMERIC = re.compile(r"(\d{4}|\d\d?)\s?([./-])\s?(\d\d?)\s?[./-]\s?(\d{4}|\d\d?)\.?")
ENGLISH = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d %b %y")
ASK = "Say which with --dates day-first, --dates month-first or --dates year-first."


class DayReader:
    """Reads the dates of one column, which between them usually show whether the day or the month comes first."""

    def __init__(self, days: Iterable[str], order: str | None) -> None:
        self.order = order
        self.known: dict[str, date] = {}
        matches = [match for day in set(days) if (match := NUMERIC.fullmatch(day)) and len(match[1]) < 4]
        self.shown = {"day-first" for match in matches if int(match[1]) > 12}
        self.shown |= {"month-first" for match in matches if int(match[3]) > 12}

    def read(self, text: str) -> date:
        if text not in self.known:
            match = NUMERIC.fullmatch(text)
            self.known[text] = self._numeric(match) if match else self._worded(text)
        return self.known[text]

    def _numeric(self, match: re.Match[str]) -> date:
        first, second, third = int(match[1]), int(match[3]), int(match[4])
        order = self._order(match)
        year, month, day = {
            "year-first": (first, second, third),
            "day-first": (third, second, first),
            "month-first": (third, first, second),
        }[order]
        try:
            return date(year if year > 99 else year + (2000 if year < 70 else 1900), month, day)
        except ValueError:
            raise BadCell(f"{quote(match[0])} is not a date when read {order}.") from None

    def _order(self, match: re.Match[str]) -> str:
        first, separator, second, third = match.groups()
        if len(first) == 4:
            return "year-first"
        if self.order:
            return self.order
        if separator == "-" and len(third) < 4:
            raise BadCell(f"{quote(match[0])} could begin with the day, the month or the year. {ASK}")
        if len(self.shown) == 2:
            raise BadCell("some dates have the day first and others the month. Write them all one way.")
        if self.shown:
            return next(iter(self.shown))
        if separator == "." or int(first) == int(second):  # no country writes month.day.year
            return "day-first"
        raise BadCell(f"{quote(match[0])} could have the day or the month first. {ASK}")

    def _worded(self, text: str) -> date:
        for spelling in ENGLISH:  # spares the usual case the second that loading every language takes
            with suppress(ValueError):
                return datetime.strptime(" ".join(re.split(r"[\s,-]+", text)), spelling).date()
        # Without a word there is no month's name, and the parser would guess which number is which.
        if len(text) < 60 and re.search(r"\d{4}", text) and re.search(r"[^\W\d]", text) and not NUMERIC.search(text):
            with suppress(ValueError, OverflowError):
                if moment := self._parser.get_date_data(text).date_obj:
                    return moment.date()
        raise BadCell(f"{quote(text)} is not a date. Write dates like 2026-01-31, or name another --column time=NAME.")

    @cached_property
    def _parser(self) -> Any:
        from dateparser.date import DateDataParser

        return DateDataParser(
            try_previous_locales=True, settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
        )
