import unicodedata
from datetime import UTC, datetime

import pytest

from dkt.errors import BadInput

MOMENT = datetime(2026, 3, 14, 15, 30, tzinfo=UTC)


@pytest.fixture
def times(load):
    def read(*spellings, **options):
        text = "user\tskill\tcorrect\ttimestamp\n" + "".join(f"{n}\ts\t1\t{time}\n" for n, time in enumerate(spellings))
        return load(text, **options)[0]["time"].to_pylist()

    return read


@pytest.mark.parametrize(
    "spelling",
    [
        *["2026-03-14 15:30", "2026-03-14T15:30:00.000Z", "2026-03-14T17:30:00+02:00", "2026-03-14 15:30:00 UTC"],
        *["2026-03-14 10:30:00 -0500", "2026-03-14 11:30 EDT", "2026/03/14 15:30", "2026-03-14T15:30:00.0000000"],
        *["14/03/2026 15:30", "3/14/26 3:30 PM", "14.03.2026 15:30", "14.3.2026 15.30", "14-03-2026, 15:30:00"],
        *["14 March 2026  3:30 PM", "Mar 14, 2026 3:30pm", "14-Mar-26 15:30", "Sat, 14 Mar 2026 15:30:00 GMT"],
        *["14. März 2026  15:30", "14 de marzo de 2026 3:30 p. m.", "14 mars 2026 15h30", "2026年 03月 14日 15:30"],
        *["2026년 3월 14일 오후 3:30", "14 Μαρτίου 2026  3:30 μμ", "14 tháng 3 2026  3:30 CH"],
        *["14-MAR-26 03.30.00 PM", "14.3.2026 15.30.00", "2026-03-14T16:30+01:00[Europe/Paris]"],
        *["1773502200", "1773502200000", "1773502200.0", "46095.6458333", "20260314153000"],
    ],
)
def test_spellings(times, spelling):
    assert times(spelling, "", "NA") == [MOMENT, None, None]


def test_a_databases_zero_is_no_time(times):
    assert times("2026-03-14 15:30:00", "0000-00-00 00:00:00") == times("1773502200", "0") == [MOMENT, None]
    assert None not in times("0", "90", time_unit="s")


def test_midnight_and_noon(times):
    assert [time.hour for time in times("3/14/2026 12:05 AM", "3/14/2026 12:05 PM", "3/14/2026")] == [0, 12, 0]


def test_day_against_month_is_settled_by_other_rows_or_the_option(times):
    with pytest.raises(BadInput, match="line 3, column timestamp: '01/02/2026' .* --dates day-first"):
        times("01/01/2026", "01/02/2026")
    assert times("01/02/2026", "13/02/2026")[0].month == 2
    assert times("01/02/2026", "02/13/2026")[0].month == 1
    assert times("01/02/2026", dates="day-first")[0].month == 2
    assert times("01/02/2026", dates="month-first")[0].month == 1


def test_the_zone_applies_only_to_times_that_state_none(times):
    assert times("2026-03-14 16:30", timezone="Europe/Berlin") == [MOMENT]
    assert times("2026-03-14 16:30", "2026-03-14T15:30Z", timezone="Europe/Berlin") == [MOMENT, MOMENT]
    assert times("2026-03-14 21:00 IST", timezone="Asia/Kolkata") == [MOMENT]


def test_date_and_time_in_two_columns(load):
    assert load("user,skill,correct,date,time\na,s,1,14/03/2026,15:30\n")[0]["time"].to_pylist() == [MOMENT]


@pytest.mark.parametrize(
    ("spellings", "message"),
    [
        (["13/02/2026", "02/13/2026"], "line 2.* not a date when read month-first"),
        (["26-03-14"], "--dates year-first"),
        (["2026-02-30"], "not a date"),
        (["2026-03-14 15:30", "2026-03-14 15:3"], "line 3.* not a time"),
        (["2026-03-14 15:30", "2026-03"], "line 3.* not a date"),
        (["15:30"], "no date"),
        (["yesterday"], "not a date"),
        (["2026-03-14 21:00 IST"], "--timezone"),
        (["1773502200000", "1773502200"], "line 3.* another unit"),
    ],
)
def test_what_cannot_be_told_is_refused(times, spellings, message):
    with pytest.raises(BadInput, match=message):
        times(*spellings)


@pytest.mark.parametrize("zone", ["CST", "BST", "PST", "IST"])
def test_a_zone_that_countries_share_must_be_named(times, zone):
    with pytest.raises(BadInput, match="--timezone"):
        times(f"2026-03-14 23:30 {zone}")
    assert times(f"2026-03-14 23:30 {zone}", timezone="Asia/Manila") == [MOMENT]


def test_a_month_that_languages_share_is_settled_by_other_rows_or_the_option(times):
    with pytest.raises(BadInput, match="listopada.* --language pl or --language hr"):
        times("20 listopada 2026")
    assert times("20 listopada 2026", "3 studenoga 2026")[0].month == 10
    assert times("20 listopada 2026", "3 grudnia 2026")[0].month == 11
    assert times("20 listopada 2026", language="hr")[0].month == 10


def test_counts_from_a_start_need_their_unit(times):
    for counts in ["0", "90"], ["31000", "87000000000"], ["1500", "2000000000"]:
        with pytest.raises(BadInput, match="--time-unit"):
            times(*counts)
    first, second = times("0", "90", time_unit="min")
    assert (second - first).seconds == 90 * 60
    assert times("0", "0") == [None, None]


@pytest.mark.parametrize(
    ("never", "real"),
    [
        ("1970-01-01 00:00:00", "2026-01-05 10:00:00"),
        ("0001-01-01T00:00Z", "2026-01-05T10:00Z"),
        ("01/01/1900", "15/01/2026"),
    ],
)
def test_a_programs_word_for_never_is_no_time(load, never, real):
    rows = "user,item,correct,time\n" + f"a,p,1,{never}\na,q,0,{never}\n"
    assert load(rows)[0]["time"].null_count == 2
    assert load(rows)[0]["step"].to_pylist() == [0, 1]
    assert load(f"{rows}a,r,0,{real}\n")[0]["time"].null_count == 2


@pytest.mark.parametrize(
    ("name", "cell"),
    [("x", "5-Jan-26"), ("x", "Mon Jan  5 10:00:00 2026"), ("x", "20260105T100000Z"), ("day", "20260105")],
)
def test_dates_in_an_unused_column_are_pointed_out_though_a_cell_is_none(load, name, cell):
    with pytest.raises(BadInput, match=f"The column {name} holds dates"):
        load(f"user,item,correct,{name}\na,p,1,pending\n" + f"a,q,0,{cell}\n" * 9)


def test_a_month_whose_accent_is_a_character_of_its_own(load):
    text = unicodedata.normalize("NFD", "user,item,correct,time\na,p,1,17 de xuño de 2026 10:00\n")
    assert load(text)[0]["time"][0].as_py().month == 6


def test_an_hour_without_minutes_is_not_taken_for_the_year(times):
    assert times("14 March 2026 3pm") == [MOMENT.replace(minute=0)]
    with pytest.raises(BadInput, match="line 2"):
        times("14 March 26 1530")


def test_the_last_day_of_9999_is_no_time(times):
    assert times("2026-03-14 15:30", "9999-12-31 00:00", "9999-12-31 23:59:59") == [MOMENT, None, None]


def test_dotnet_ticks_are_not_taken_for_nanoseconds(times):
    with pytest.raises(BadInput, match="--time-unit"):
        times("639090990000000000")


@pytest.mark.parametrize(("name", "cell"), [("created", 1773502200), ("submitted_ms", 1773502200000), ("day", 46095)])
def test_dates_as_numbers_in_an_unused_column_stop(load, name, cell):
    with pytest.raises(BadInput, match=f"time={name}"):
        load(f"user,skill,correct,{name}\nada,s,1,{cell}\n")
