"""Times as microseconds since 1970 in UTC. `Times` shows what a column leaves open, and then reads it."""

import re
from contextlib import suppress
from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.cells import cast, without_missing
from dkt.ingest.column import BadCell, Column
from dkt.ingest.days import a_day
from dkt.ingest.reading import Reading

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
UNITS = {"s": SECOND, "ms": 1000, "us": 1, "ns": 0.001, "min": MINUTE, "h": HOUR, "d": DAY}
EARLIEST, LATEST = 7305 * DAY, 47482 * DAY  # 1990 and 2100: within these, a number's size tells its unit
YEAR_9999 = 2_932_532 * DAY
RANGES = {unit: (EARLIEST / UNITS[unit], LATEST / UNITS[unit]) for unit in ("s", "ms", "us")}
RANGES |= {"ns": (1e18, LATEST * 1000)}  # from 2001, as .NET's ticks would pass for nanoseconds of 1990
RANGES |= {"spreadsheet": (32_874, 73_051), "yyyymmdd": (19.9e6, 21e6), "yyyymmddhhmmss": (19.9e12, 21e12)}
LOCAL, UTC = pa.timestamp("us"), pa.timestamp("us", "UTC")
# Hours ahead of UTC. Others, such as CST, BST and IST, mean different zones in different countries.
ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONES |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PDT": -7}

DAY_AND_HOUR = re.compile(r"(.*?)(?:[T\s,]+|^|(?<=[^\d./-]))(\d\d?)")
MINUTES_ON = re.compile(r"([0-5]\d)(?:[:.]([0-5]\d(?:[.,]\d+)?|60))?\s*(?:([ap])\.?\s?m\b\.?|Uhr|h\b)?\s*(.*)", re.I)
OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])(\d\d?):?([0-5]\d)?(?:\s+\(?[A-Za-z ]+\)?|\[[\w/]+\])?")
DOTTED = r"(?i)^([^:]*\s\d\d?)(?:\.| ?h ?)(\d\d(?:\.\d\d(?:\.\d+)?)?(?: ?[ap]m)?)$"  # 07.50, 7.50.30 PM and 7h50
BARE_HOUR = r"(?i)^([^:]*\s\d\d?) ?([ap]m)$"
# The hours to add for a.m. and p.m., as Moodle's languages write them.
HALF_DAYS = dict.fromkeys(["a", "A", "上午", "午前", "오전", "πμ", "ص", "SA"], 0.0)
HALF_DAYS |= dict.fromkeys(["p", "P", "下午", "午後", "오후", "μμ", "م", "CH"], 12.0)
OTHER_COLUMN = "name another column with --column time=NAME, or none with --column time=."


class Times:
    def __init__(self, column: Column) -> None:
        self.column, self.values = column, _typed(column)

    @cached_property
    def extremes(self) -> list[float]:
        """Of times that are numbers: 0 if it is among them, and the least and the greatest of the others."""
        if self.values.type != pa.float64():
            return []
        others = self.values.filter(pc.not_equal(self.values, 0))
        has_zero = len(others) < len(self.values) - self.values.null_count
        return [0.0] * has_zero + [one for one in pc.min_max(others).as_py().values() if one is not None and one == one]

    @cached_property
    def days(self) -> set[str]:
        """The dates of times that are spelled out."""
        return {day for day, _, _ in self._starts[1]} - {""} if self.values.type == pa.string() else set()

    def read(self, reading: Reading) -> pa.Array:
        if self.values.type == pa.float64():
            return self._counted(reading)
        if self.values.type == pa.string():
            return _without_never(self._spelled(reading))
        return _without_never(
            self.values.cast(pa.int64()) if self.values.type == UTC else _to_utc(self.values, reading)
        )

    def _counted(self, reading: Reading) -> pa.Array:
        numbers, unit = self.values.to_numpy(zero_copy_only=False), reading.time_unit
        missing = np.isnan(numbers) | ((numbers == 0) & (not reading.from_start))
        if missing.all():
            return pa.nulls(len(numbers), pa.int64())
        if not unit:
            raise self.column.error(
                int(np.where(missing, np.inf, numbers).argmin()),
                "{} is no date, or is in another unit than others. If the times count from some start, give their "
                f"unit, as in --time-unit ms. If they are how long answers took, {OTHER_COLUMN}",
            )
        numbers = np.where(missing, 0, numbers)
        if unit.startswith("yyyy"):
            digits = pa.array(numbers.astype(np.int64), mask=missing).cast(pa.string())
            moments = pc.strptime(digits, "%Y%m%d%H%M%S"[: len(unit) - 2], "us", error_is_null=True)
            if (bad := moments.is_null().to_numpy(zero_copy_only=False) & ~missing).any():
                raise self.column.error(int(bad.argmax()), "{} is not a date. Give its unit with --time-unit.")
            return _to_utc(moments, reading)
        if unit == "spreadsheet":  # days, of which 25,569 come before 1970
            seconds = np.round((numbers - 25_569) * 86_400).astype(np.int64)
            return _to_utc(pa.array(seconds * SECOND, mask=missing), reading)
        if (outside := (numbers < 0) | (numbers > LATEST / UNITS[unit])).any():
            raise self.column.error(int(outside.argmax()), f"{{}} is not a time in {unit}. Check --time-unit.")
        return pa.array(np.round(numbers * UNITS[unit]).astype(np.int64), mask=missing)

    @cached_property
    def _halves(self) -> pa.Array:
        """Each time, cut at its first colon. Both halves repeat a great deal, and each distinct one is parsed once."""
        text = self.values
        if not pc.all(pc.match_substring(text, ":")).as_py():
            text = pc.replace_substring_regex(pc.replace_substring_regex(text, DOTTED, r"\1:\2"), BARE_HOUR, r"\1:00\2")
        text = text.fill_null("")
        text = pc.if_else(pc.match_substring(text, ":"), text, pc.binary_join_element_wise(text, " 0:00", ""))
        return pc.split_pattern(text, ":", max_splits=1)

    @cached_property
    def _starts(self) -> tuple[np.ndarray, list[tuple[str, int, float]]]:
        return self.column.parse(_day_and_hour, self.column.holding(pc.list_element(self._halves, 0)).distinct())

    def _spelled(self, reading: Reading) -> pa.Array:
        missing = self.values.is_null().to_numpy(zero_copy_only=False)
        start, starts = self._starts
        days, hours, halves = zip(*starts, strict=True)
        if (undated := (np.array(days) == "")[start] & ~missing).any():
            raise self.column.error(int(undated.argmax()), f"{{}} has no date. Add one, or {OTHER_COLUMN}")

        def day_number(day: str) -> int:
            return (a_day(day, reading.dates, reading.language) - date(1970, 1, 1)).days if day else 0

        distinct = pa.array(days).dictionary_encode()
        day, numbers = self.column.parse(day_number, (distinct.indices.to_numpy()[start], distinct.dictionary))
        ends = self.column.holding(pc.list_element(self._halves, 1)).distinct()
        end, rests = self.column.parse(lambda rest: _minutes_on(rest, reading), ends)
        minutes, half, offset = np.array(rests, float)[end].T
        hour, half = np.array(hours)[start], np.fmax(half, np.array(halves)[start])
        hour = np.where(np.isnan(half), hour, hour % 12 + half)
        local = np.array(numbers)[day] * DAY + (hour * HOUR + minutes).astype(np.int64)
        stated = local - np.nan_to_num(offset).astype(np.int64)
        return pa.array(np.where(np.isnan(offset), _to_utc(pa.array(local), reading), stated), mask=missing)


def unit_shown(numbers: list[float]) -> str | None:
    """Of numbers that are all dates, or 0, which is how databases say never."""
    others = [number for number in numbers if number]
    units = (unit for unit, (least, most) in RANGES.items() if others and least <= min(others) <= max(others) <= most)
    # A spreadsheet leaves such a cell empty, so beside a 0 these count from some start.
    return next((unit for unit in units if unit != "spreadsheet" or 0 not in numbers), None)


def _typed(column: Column) -> pa.Array | pa.ChunkedArray:
    """Timestamps if the column has them or is all ISO 8601, else numbers if it can be, else text."""
    kind = column.values.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.values.cast(UTC if getattr(kind, "tz", None) else LOCAL, safe=False)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column.values.cast(pa.float64(), safe=False)
    for tidy in (lambda text: text, without_missing):
        text = tidy(column.text())
        for kind in UTC, LOCAL:
            with suppress(pa.ArrowInvalid):
                return cast(text, kind)
    with suppress(pa.ArrowInvalid):
        return cast(pc.replace_substring(text, ",", "."), pa.float64())
    return text


def _without_never(times: pa.Array) -> pa.Array:
    """Programs write 1970-01-01, 0001-01-01 or 9999-12-31 for no time. Among other times of 1970, the first is 0."""
    low, high = pc.min_max(times).as_py().values()
    if low is None or DAY <= low <= high < YEAR_9999 or low < high < EARLIEST:
        return times
    return pc.if_else(pc.or_(pc.less(times, DAY), pc.greater_equal(times, YEAR_9999)), None, times)


def _to_utc(local: pa.Array, reading: Reading) -> pa.Array:
    if reading.timezone:
        local = pc.assume_timezone(local.cast(LOCAL), reading.timezone, ambiguous="earliest", nonexistent="latest")
    return local.cast(pa.int64())


def _day_and_hour(text: str) -> tuple[str, int, float]:
    match = DAY_AND_HOUR.fullmatch(text)
    if not match or int(match[2]) > 24:
        raise BadCell(f"{{}} is not a time. Correct it, or {OTHER_COLUMN}")
    day = match[1].strip()
    half = HALF_DAYS.get(day[-2:], np.nan)
    return day if np.isnan(half) else day[:-2].strip(), int(match[2]), half


def _minutes_on(text: str, reading: Reading) -> tuple[float, float, float]:
    """Microseconds past the hour, hours to add for a.m. or p.m., and the zone's offset; NaN where not stated."""
    match = MINUTES_ON.fullmatch(text)
    if not match:
        raise BadCell(f"{{}} is not a time. Correct it, or {OTHER_COLUMN}")
    minutes, seconds, half, zone = match.groups("")
    if zone in HALF_DAYS:
        half, zone = zone, ""
    if stated := OFFSET.fullmatch(zone):
        offset = (int(stated[2]) + int(stated[3] or 0) / 60) * (-1 if stated[1] == "-" else 1)
    elif zone.upper() in ZONES or not zone or (re.fullmatch(r"[A-Z]{2,5}|\w+/[\w/]+", zone) and reading.timezone):
        offset = ZONES.get(zone.upper(), np.nan)
    else:
        raise BadCell("{} has a zone that is unknown, or that countries share. Name it, as in --timezone Asia/Kolkata.")
    past = round((int(minutes) * 60 + float(seconds.replace(",", ".") or 0)) * SECOND)
    return past, HALF_DAYS.get(half, np.nan), offset * HOUR
