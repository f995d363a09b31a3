"""Times, however they are spelled, as microseconds since 1970 in UTC."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dkt.ingest.cells import cast, without_missing
from dkt.ingest.column import BadCell, Column, quote
from dkt.ingest.days import DayReader
from dkt.ingest.options import ReadOptions

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
EPOCH = date(1970, 1, 1)
LOCAL, UTC = pa.timestamp("us"), pa.timestamp("us", "UTC")
SPREADSHEET_1970 = 25_569  # in days, as spreadsheets count them
# Hours ahead of UTC. Others, such as IST, mean different zones in different countries.
ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

DAY_AND_HOUR = re.compile(r"(.*?)(?:[T\s,]+|^|(?<=[^\d./-]))(\d\d?)")
MINUTES_ON = re.compile(r"([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?|60))?\s*(?:([ap])\.?\s?m\b\.?|Uhr|h\b)?\s*(.*)", re.I)
OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])(\d\d?):?([0-5]\d)?(?:\s+\(?[A-Za-z ]+\)?)?")
HALF_DAYS = {"上午": "a", "午前": "a", "오전": "a", "下午": "p", "午後": "p", "오후": "p"}
HALF_DAYS |= {"πμ": "a", "μμ": "p", "ص": "a", "م": "p", "SA": "a", "CH": "p"}


def times(column: Column, options: ReadOptions, notes: list[str]) -> pa.Array:
    values = column.values
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        stated = getattr(values.type, "tz", None)
        moments = values.cast(UTC if stated else LOCAL, safe=False)
        return moments.cast(pa.int64()) if stated else _to_utc(moments, options)
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return _counted(column, values, options, notes)
    text = column.text()
    if (moments := _regular(column, text, options, notes)) is not None:
        return moments
    text = without_missing(text)
    if (moments := _regular(column, text, options, notes)) is not None:
        return moments
    with suppress(pa.ArrowInvalid):
        return _counted(column, cast(pc.replace_substring(text, ",", "."), pa.float64()), options, notes)
    return _spelled(column.holding(text), options, notes)


def _regular(column: Column, text: pa.Array, options: ReadOptions, notes: list[str]) -> pa.Array | None:
    """The quick way, for a column that is all ISO 8601 or all whole numbers."""
    with suppress(pa.ArrowInvalid):
        return cast(text, UTC).cast(pa.int64())
    with suppress(pa.ArrowInvalid):
        return _to_utc(cast(text, LOCAL), options)
    with suppress(pa.ArrowInvalid):
        return _counted(column, cast(text, pa.int64()), options, notes)
    return None


def _to_utc(local: pa.Array, options: ReadOptions) -> pa.Array:
    if options.timezone:
        local = pc.assume_timezone(local.cast(LOCAL), options.timezone, ambiguous="earliest", nonexistent="latest")
    return local.cast(pa.int64())


def _counted(column: Column, values: pa.Array, options: ReadOptions, notes: list[str]) -> pa.Array:
    """Numbers, whose size tells their unit."""
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    missing = np.isnan(numbers)
    if missing.all():
        return pa.nulls(len(numbers), pa.int64())
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    if (outside := np.abs(numbers) > 9e18).any() or (outside := numbers < 0).any():
        raise column.error(int(outside.argmax()), f"{numbers[outside.argmax()]:g} is not a time.")
    if 19_900_000 < low <= high < 21_000_000 or 19.9e12 < low <= high < 21e12:
        digits = r"^(\d{4})(\d\d)(\d\d)" + (r"(\d\d)(\d\d)(\d\d)$" if high > 1e12 else "$")
        spelling = r"\1-\2-\3" + (r" \4:\5:\6" if high > 1e12 else "")
        with suppress(pa.ArrowInvalid):  # such as 20260131, unless it is no date after all
            iso = pc.replace_substring_regex(column.holding(values).text(), digits, spelling)
            return _to_utc(iso.cast(LOCAL), options)
    missing |= (numbers == 0) & (high > 1e9)  # among Unix times, how databases say never
    numbers = np.where(missing, 0, numbers)
    if 30_000 < low <= high < 60_000:
        notes.append(f"The numbers in the column {column.name} were read as a spreadsheet's dates.")
        seconds = np.round((numbers - SPREADSHEET_1970) * 86_400).astype(np.int64)
        return _to_utc(pa.array(seconds * SECOND, mask=missing), options)
    unit = SECOND if high < 1e11 else 1000 if high < 1e14 else 1 if high < 1e17 else 0.001
    if unit != SECOND and (small := (numbers > 1e9) & (numbers < high / 100)).any():
        raise column.error(int(small.argmax()), "this time is in another unit than others in the column. Use one unit.")
    return pa.array(np.round(numbers * unit).astype(np.int64), mask=missing)


def _spelled(column: Column, options: ReadOptions, notes: list[str]) -> pa.Array:
    """Cut each time at its first colon. Both halves repeat a great deal, and each distinct one is parsed once."""
    text = column.values.fill_null("")
    if not pc.any(pc.match_substring(text, ":")).as_py():
        text = pc.replace_substring_regex(text, r"(\s\d\d?)(?:\.| ?h ?)(\d\d)$", r"\1:\2")  # 07.50 and 7h50
    text = pc.if_else(pc.match_substring(text, ":"), text, pc.binary_join_element_wise(text, " 0:00", ""))
    halves = pc.split_pattern(text, ":", max_splits=1)
    missing = column.values.is_null().to_numpy(zero_copy_only=False)

    starts = column.holding(pc.list_element(halves, 0))
    start, days_and_hours = starts.parse(_day_and_hour)
    days = [day for day, _, _ in days_and_hours]
    undated = np.array([not day for day in days], bool)[start] & ~missing
    if undated.any():
        raise column.error(int(undated.argmax()), "there is a time of day but no date. " + _OTHER_COLUMN)
    reader = DayReader(days, options.dates)
    day, ordinals = column.parse(lambda day: (reader.read(day) - EPOCH).days if day else 0, (start, pa.array(days)))
    end, rests = column.holding(pc.list_element(halves, 1)).parse(lambda rest: _minutes_on(rest, options))

    hour = np.array([hour for _, hour, _ in days_and_hours])[start]
    minutes, half, offset = np.array(rests, float)[end].T
    half = np.fmax(half, np.array([half for _, _, half in days_and_hours])[start])
    hour = np.where(np.isnan(half), hour, hour % 12 + half)
    local = np.array(ordinals)[day] * DAY + (hour * HOUR + minutes).astype(np.int64)
    stated = ~np.isnan(offset)
    if not options.timezone and stated.any() and not (stated | missing).all():
        notes.append("Some times state a zone and others do not. Those were taken as UTC; --timezone changes that.")
    moments = np.where(stated, local - np.nan_to_num(offset).astype(np.int64), _to_utc(pa.array(local), options))
    return pa.array(moments, mask=missing)


_OTHER_COLUMN = "Name another column with --column time=NAME, or none with --column time=."
_HOURS_ADDED = {"a": 0.0, "p": 12.0, "": np.nan}


def _day_and_hour(text: str) -> tuple[str, int, float]:
    match = DAY_AND_HOUR.fullmatch(text)
    if not match or int(match[2]) > 24:
        raise BadCell(f"{quote(text + ':...')} is not a time. {_OTHER_COLUMN}")
    day = match[1].strip()
    half = HALF_DAYS.get(day[-2:], "")
    return day[:-2].strip() if half else day, int(match[2]), _HOURS_ADDED[half]


def _minutes_on(text: str, options: ReadOptions) -> tuple[float, float, float]:
    """Microseconds past the hour, hours to add for a.m. or p.m., and the zone's offset; NaN where not stated."""
    match = MINUTES_ON.fullmatch(text)
    if not match:
        raise BadCell(f"{quote('...:' + text)} is not a time. {_OTHER_COLUMN}")
    minutes, seconds, half, zone = match.groups("")
    if zone in HALF_DAYS:
        half, zone = HALF_DAYS[zone], ""
    past = round((int(minutes) * 60 + float(seconds.replace(",", ".") or 0)) * SECOND)
    if stated := OFFSET.fullmatch(zone):
        offset = (int(stated[2]) + int(stated[3] or 0) / 60) * (-1 if stated[1] == "-" else 1)
    elif zone.upper() in ZONES:
        offset = ZONES[zone.upper()]
    elif not zone or (re.fullmatch("[A-Z]{3,5}", zone) and options.timezone):
        offset = np.nan
    else:
        raise BadCell(f"{quote(zone)} is not a known time zone. Name the zone with --timezone, such as Asia/Kolkata.")
    return past, _HOURS_ADDED[half.lower()], offset * HOUR
