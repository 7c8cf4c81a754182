import numpy as np
import pandas as pd
import pytest

from shillscan.errors import InputError
from shillscan.log import read_log


@pytest.fixture
def times(write, rows):
    def read(*cells, **options):
        path = write("user\titem\ttime\n" + "".join(f"u\ti\t{cell}\n" for cell in cells))
        return [row[2] for row in rows(read_log(path, **options))]

    return read


@pytest.mark.parametrize(
    "cell",
    [
        "1710509405",
        "1710509405000",
        "1710509405000000",
        "1710509405000000000",
        "1710509405.0",
        "1.710509405e9",
        "1,710,509,405",
        "20240315133005",
        "2024-03-15 13:30:05",
        "2024-03-15T13:30:05Z",
        "2024-03-15T15:30:05+02:00",
        "2024-03-15 08:30:05-0500",
        "2024-03-15 13:30:05 UTC",
        "2024-03-15 19:00:05 +05:30",
        "2024/03/15 13:30:05",
        "15.03.2024 13:30:05",
        "15/03/24 13:30:05",
        "3/15/2024 1:30:05 PM",
        "March 15th, 2024 at 1:30:05\u202fpm",
        "15-Mar-2024 13:30:05",
        "Fri, 15 Mar 2024 13:30:05 GMT",
        "Fri Mar 15 14:30:05 +0100 2024",
        "15/Mar/2024:13:30:05 +0000",
    ],
)
def test_spellings_of_one_moment(cell, times):
    assert times(cell) == ["2024-03-15T13:30:05"]
    assert times(cell, "") == ["2024-03-15T13:30:05", None]


@pytest.mark.parametrize(
    ("cell", "fraction"),
    [
        ("1710509405123", "123000"),
        ("1710509405123456", "123456"),
        ("1710509405123456789", "123456"),
        ("1710509405.123457", "123457"),
        ("1710509405,5", "500000"),
        ("1710509405123.5", "123500"),
        ("2024-03-15T13:30:05.123Z", "123000"),
        ("2024-03-15 13:30:05.000001", "000001"),
        ("15.03.2024 13:30:05,25", "250000"),
    ],
)
def test_fractions_stay_exact(cell, fraction, times):
    assert times(cell) == [f"2024-03-15T13:30:05.{fraction}"]


@pytest.mark.parametrize("cell", ["2024-03-15", "20240315", "03 15, 2024", "15 March 2024"])
def test_dates(cell, times):
    assert times(cell) == ["2024-03-15T00:00:00"]


def test_each_row_has_its_own_zone(times):
    assert times("2024-03-15T15:00:00+02:00", "2024-03-15T13:00:00") == ["2024-03-15T13:00:00"] * 2


def test_day_and_month(times):
    with pytest.raises(InputError, match=r"line 3.*'01/02/2024'.*ambiguous day and month"):
        times("01/01/2024", "01/02/2024")
    assert times("01/02/2024", time_format="day-first") == ["2024-02-01T00:00:00"]
    assert times("01/02/2024", time_format="month-first") == ["2024-01-02T00:00:00"]
    assert times(*["01/02/2024"] * 2000, "13/02/2024")[0] == "2024-02-01T00:00:00"
    with pytest.raises(InputError, match=r"line 3.*'02/13/2024'"):
        times("13/02/2024", "02/13/2024")


def test_formats_that_must_be_named(times):
    with pytest.raises(InputError, match="--time-format excel"):
        times("45366.5")
    assert times("45366.5", time_format="excel") == ["2024-03-15T12:00:00"]
    assert times("240315", time_format="%y%m%d") == ["2024-03-15T00:00:00"]
    assert times("1500", time_format="ms") == ["1970-01-01T00:00:01.500000"]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-15", "2024-02-30"),
        ("2024-03-15 10:00:00", "2024-03-15 25:00:00"),
        ("2024-03-15", "soon"),
        ("2024-03-15", "infinity"),
        ("2024-03-15", "2024"),
        ("2024-03-15", "2024-03-15 10:00 XYZ"),
        ("1710509405000", "1710509405", "1710509406000"),
        ("1710509405", "1710509405000", "1710509406"),
        ("1710509405", "9" * 30),
    ],
)
def test_a_bad_time_names_its_place(cells, times):
    with pytest.raises(InputError, match=f"line 3, column 3 .*{cells[1]}"):
        times(*cells)


def test_missing_times(times, write):
    assert times("1710509405", "0", "NULL")[1:] == [None, None]
    assert times("1710509405", "0")[1] is None
    assert read_log(write("user,item,time\nu,i,\n")).times is None


def test_a_date_and_a_time_of_day_in_two_columns(write, rows):
    for text in ("user,item,date,time\nu,i,2024-03-15,13:30\n", "u i 2024-03-15 13:30:00\n"):
        assert rows(read_log(write(text))) == [("u", "i", "2024-03-15T13:30:00")]


@pytest.mark.parametrize(
    ("moments", "whole_days"),
    [
        (["2024-01-01T00:00Z", "2024-07-01T00:00Z", None], True),
        (["2024-01-01T00:00+01:00", "2024-07-01T00:00+02:00"], True),
        (["2024-01-01T00:00Z", "2024-07-01T09:00Z"], False),
        (["2024-01-01T00:00:00Z", "2024-07-01T00:00:01Z"], False),
    ],
)
def test_whole_day_times_are_known(moments, whole_days):
    log = read_log(pd.DataFrame({"user": 1, "item": 1, "time": moments}))
    assert log.whole_day_times is whole_days


@pytest.mark.parametrize("cell", ["0001-01-01", "1900-01-01", "1970-01-01 00:00:00", "9999-12-31"])
def test_a_stand_in_date_is_missing(cell, times):
    assert times("2024-03-15", cell) == ["2024-03-15T00:00:00", None]


@pytest.mark.parametrize("unit", ["s", "ms", "us"])
def test_a_stand_in_date_in_a_frame_is_missing(unit):
    moments = np.array(["2024-03-01T10:00", "0001-01-01", "9999-12-31"], f"datetime64[{unit}]")
    log = read_log(pd.DataFrame({"user": [1, 2, 3], "item": 7, "time": moments}))
    assert log.times.tolist() == [moments[0].item(), None, None]
