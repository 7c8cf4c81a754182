"""Times in their many spellings, to the microsecond, in UTC."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import NoReturn

import numpy as np

from shillscan.errors import InputError
from shillscan.log.log import DAY, HOUR, MINUTE
from shillscan.log.ratings import NO_VALUE
from shillscan.log.tables import MISSING, Cells, shown

UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
ORDERS = ("day-first", "month-first")
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_LAST_SECOND = 10**10  # In 2286.
_FIRST_MICROSECOND = np.datetime64("1900-01-02", "us").astype(np.int64)
_EXCEL_EPOCH = 25_569
_NO_TIME = sorted(NO_VALUE | {"0000-00-00", "0000-00-00 00:00:00"})

GROUPED_NUMBER = "[1-9][0-9]{0,2}([,. \u00a0\u202f][0-9]{3}){2,}"
_NUMBER = r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?"
_ROUNDED = r"\d[.,]\d{1,5}E\+\d\d"
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d(:?\d\d)?)?)?"
_CLOCK = (
    r"(?i)(?:^|\D)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?[\s\x{202f}]*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([-+])(\d\d?):?(\d\d)?)?"
)
_PYTHON_CLOCK = re.compile(_CLOCK.replace(r"\x{202f}", "")).fullmatch
_DAY_AND_MONTH = re.compile(r"(\d\d?) (\d\d?) (\d{4}|\d\d)").fullmatch
_FILLERS = re.compile(r"\b((mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of|t)\b")
_DATE_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")


def check_time_format(time_format: str | None) -> None:
    if time_format not in (None, *UNITS, *ORDERS, "excel") and "%" not in str(time_format):
        raise InputError(
            f"Unknown --time-format {shown(str(time_format))}. Choose {', '.join(UNITS)}, excel, "
            "day-first, month-first or a pattern such as '%d.%m.%Y %H:%M'."
        )


def read_times(cells: Cells, kept: np.ndarray | None, time_format: str | None) -> np.ndarray | None:
    """The kept rows' times as datetime64[us], or None if no row has one."""
    micros = _TimeReader(cells, kept, time_format).read()
    micros = micros if kept is None else micros[kept]
    if time_format not in UNITS and (stand_ins := _stand_ins(micros)).any():
        cells.table.notes.append("Dates such as 1970-01-01 and 0001-01-01 are read as missing.")
        micros = np.where(stand_ins, MISSING, micros)
    missing = np.count_nonzero(micros == MISSING)
    if missing == len(micros):
        cells.table.notes.append("The time column is empty.")
        return None
    if missing:
        cells.table.notes.append(f"Rows without a time: {missing:,}.")
    return micros.view("datetime64[us]")


def _stand_ins(micros: np.ndarray) -> np.ndarray:
    """The first and last dates of databases and spreadsheets, which they write for no date."""
    found = (micros < _FIRST_MICROSECOND) | (micros > _LAST_SECOND * 10**6)
    if micros.max() >= 10**13:  # Otherwise the times count from 0.
        found |= micros == 0
    return found & (micros != MISSING)


class _TimeReader:
    """Works in int64 microseconds, on all rows. Faults count only in the kept ones."""

    def __init__(self, cells: Cells, kept: np.ndarray | None, time_format: str | None) -> None:
        self.cells, self.format = cells, time_format
        self.kept = np.ones(cells.rows, bool) if kept is None else kept
        self.has_dates = False
        self.text = 'trim("time")'
        if "clock" in cells.roles:
            self.text = """trim("time" || ' ' || "clock")"""

    def fail(self, faulty: np.ndarray, problem: str) -> NoReturn:
        row = int(np.argmax(faulty))
        if self.cells.whole_times is None:
            query = f"SELECT {self.text} FROM cells LIMIT 1 OFFSET {row}"
            [(text,)] = self.cells.table.workspace.db.execute(query).fetchall()
        else:
            text = str(self.cells.whole_times[row])
        raise self.cells.error("time", row, f"{shown(text)} {problem}")

    def read(self) -> np.ndarray:
        cells = self.cells
        if cells.whole_times is not None and _is_pattern(self.format):
            self.cells = cells = cells.table.load_text(cells.roles)
        if cells.whole_times is not None:
            if cells.whole_times.dtype.kind == "M":
                return cells.whole_times.view(np.int64)
            return self.from_numbers(cells.whole_times, None)
        if not (_is_pattern(self.format) or "clock" in cells.roles):
            # Plain whole numbers are the usual case, and need no pattern matching.
            whole = 'try_cast("time" AS BIGINT)'
            other = f"""FROM cells WHERE coalesce({whole}::VARCHAR, '') <> "time" LIMIT 1"""
            if not cells.table.workspace.db.execute(other).fetchall():
                return self.from_numbers(cells.array(f"coalesce({whole}, {MISSING})::BIGINT"), None)
        kinds = cells.array(
            f"""CASE WHEN regexp_full_match({self.text}, '{_NUMBER}') THEN 1
            WHEN regexp_full_match({self.text}, '{_ISO}') THEN 2
            WHEN regexp_full_match({self.text}, '{GROUPED_NUMBER}') THEN 3
            WHEN list_contains($none, lower(trim("time"))) THEN 0 ELSE 4 END::TINYINT""",
            {"none": _NO_TIME},
        )
        kinds = np.where(self.kept, kinds, 0)
        self.has_dates = bool(np.isin(kinds, (2, 4)).any())
        micros = np.full(cells.rows, MISSING)
        if _is_pattern(self.format):
            micros = self.microseconds(f"try_strptime({self.text}, $f)", {"f": self.format})
        else:
            for kind, parse in enumerate((self.numeric, self.iso, self.grouped, self.spelled), 1):
                if (rows := kinds == kind).any():
                    micros = np.where(rows, parse(rows), micros)
        if (faulty := self.kept & (kinds > 0) & (micros == MISSING)).any():
            self.fail(faulty, "isn't a time. See --time-format, or add --time-col none.")
        return micros

    def microseconds(self, expression: str, parameters: object = None) -> np.ndarray:
        return self.cells.array(f"coalesce(epoch_us({expression}), {MISSING})::BIGINT", parameters)

    def iso(self, rows: np.ndarray) -> np.ndarray:
        return self.microseconds(f"try_cast({self.text} AS TIMESTAMPTZ)")

    def grouped(self, rows: np.ndarray) -> np.ndarray:
        return self.numeric(rows, f"regexp_replace({self.text}, '[^0-9]', '', 'g')")

    def numeric(self, rows: np.ndarray, text: str | None = None) -> np.ndarray:
        """Whole parts and billionths are kept apart, as a float would round them."""
        text, fractions = text or self.text, None
        if (self.cells.array(f"regexp_matches({text}, '[.,eE]')") & rows).any():
            if self.cells.array(f"regexp_full_match({text}, '{_ROUNDED}')").any():
                self.cells.table.warnings.append(
                    "Times such as 1.7E+12 look rounded by a spreadsheet. Export all their digits."
                )
            exact = f"try_cast(replace({text}, ',', '.') AS DECIMAL(38, 9))"
            text = f"floor({exact})"
            fractions = self.cells.array(f"coalesce((({exact} - {text}) * 1000000000)::BIGINT, 0)")
        whole = self.cells.array(f"coalesce(try_cast({text} AS BIGINT), {MISSING})::BIGINT")
        if (faulty := rows & (whole == MISSING)).any():
            self.fail(faulty, "is too large for a time.")
        micros = self.from_numbers(np.where(rows, whole, MISSING), fractions)
        self.kept = self.kept & ~(rows & (micros == MISSING))
        return micros

    def from_numbers(self, whole: np.ndarray, billionths: np.ndarray | None) -> np.ndarray:
        notes = self.cells.table.notes
        present = self.kept & (whole != MISSING)
        if not present.any():
            return np.full(len(whole), MISSING)
        unit = self.format if self.format in (*UNITS, "excel") else None
        if unit is None:
            values = whole if present.all() else whole[present]
            if values.min() <= 0 and values.max() >= 10**7:
                notes.append("Times of 0 and -1 are read as missing.")
                present &= (whole != 0) & (whole != -1)
                values = whole[present]
            if billionths is None and (dates := _compact_dates(values)) is not None:
                micros = np.full(len(whole), MISSING)
                micros[present] = dates
                return micros
            unit = self.unit_of(values, whole, present)
        if unit == "excel":
            if (faulty := present & (np.abs(whole) > 150_000)).any():
                self.fail(faulty, "is too large for a spreadsheet's day number.")
            # Spreadsheets keep times to the millisecond.
            clock = 0 if billionths is None else np.rint(billionths * 0.0864).astype(int) * 1000
            return np.where(present, (whole - _EXCEL_EPOCH) * DAY + clock, MISSING)
        per_second = _PER_SECOND[unit]
        limit = min(_LAST_SECOND * per_second, 2**63 - 1)
        if (faulty := present & ((whole > limit) | (whole < -limit))).any():
            self.fail(faulty, f"is too large for a time in Unix {UNITS[unit]}. See --time-format.")
        notes.append(f"Times are read as Unix {UNITS[unit]}.")
        micros = whole  # In place, as the column may be large.
        if unit == "ns":
            micros //= 1000
        else:
            micros *= 10**6 // per_second
        if billionths is not None:
            micros += (billionths + 500 * per_second) // (1000 * per_second)
        micros[~present] = MISSING
        return micros

    def unit_of(self, values: np.ndarray, whole: np.ndarray, present: np.ndarray) -> str:
        """The unit that puts the times between 1973 and 2286."""
        least, most = values.min(), values.max()
        if least >= _EXCEL_EPOCH and most < 60_000:
            self.fail(
                present,
                "may be a spreadsheet's day number or seconds. "
                "Add --time-format excel or --time-format s.",
            )
        if most < 10**8:
            if self.has_dates:
                self.fail(present, "isn't a time, though other rows have dates.")
            self.cells.table.warnings.append(
                "The times are too small for dates, and are read as seconds. If they only number "
                "the rows, add --time-col none; to confirm, add --time-format s."
            )
        typical = np.median(values[:: 1 + len(values) // 10_000])
        unit = next((u for u, n in _PER_SECOND.items() if typical < 10**11 * n), "ns")
        if unit != "s" and least < (floor := 10**7 * _PER_SECOND[unit]):
            problem = f"is too small for Unix {UNITS[unit]}, which the other times are in."
            self.fail(present & (whole < floor), f"{problem} To confirm, add --time-format {unit}.")
        return unit

    def spelled(self, rows: np.ndarray) -> np.ndarray:
        """Dates and times of day are few, so each distinct one is parsed once."""
        days = self.cells.code(f"regexp_replace({self.text}, '{_CLOCK}', ' ')")
        clocks = self.cells.code(f"regexp_extract({self.text}, '{_CLOCK}')")
        used = np.bincount(days.codes[rows], minlength=len(days.values)) > 0
        words = [
            _date_words(text) if use else "" for text, use in zip(days.values, used, strict=True)
        ]
        parts = np.array(
            [m.groups() if (m := _DAY_AND_MONTH(text)) else ("0",) * 3 for text in words]
        ).astype(int)
        order = "%d %m" if self.is_day_first(parts, days.codes, rows) else "%m %d"
        formats = (f"{order} %Y", f"{order} %y", *_DATE_FORMATS)
        midnights = np.array([_midnight(text, formats) for text in words])[days.codes]
        offsets = np.array([_since_midnight(text) for text in clocks.values])[clocks.codes]
        return np.where((midnights == MISSING) | (offsets == MISSING), MISSING, midnights + offsets)

    def is_day_first(self, parts: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> bool:
        """`parts` holds the three numbers of each distinct date, or zeros if it has no three."""
        if self.format in ORDERS:
            return self.format == "day-first"
        pairs, numeric = parts[:, :2], parts.max(axis=1) > 0
        firsts, middles, lasts = parts[numeric].T
        # Days vary more than years do.
        if (
            len(lasts)
            and lasts.max() <= 31
            and middles.max() <= 12
            and np.ptp(lasts) > np.ptp(firsts)
        ):
            self.fail(
                rows & numeric[codes],
                "may start with its year. Add --time-format with day-first, month-first or a "
                "pattern such as '%y-%m-%d'.",
            )
        days_first, months_first = np.count_nonzero((pairs > 12) & (pairs < 32), axis=0)
        differ = pairs[:, 0] != pairs[:, 1]
        if days_first or months_first:
            first = "day" if days_first >= months_first else "month"
            self.cells.table.notes.append(f"Dates are read with the {first} first.")
        elif differ.any():
            self.fail(
                rows & differ[codes],
                "has an ambiguous day and month, and no other date settles it. "
                "Add --time-format day-first or --time-format month-first.",
            )
        return bool(days_first >= months_first)


def _is_pattern(time_format: str | None) -> bool:
    return "%" in (time_format or "")


def _compact_dates(values: np.ndarray) -> np.ndarray | None:
    """Numbers such as 20240131 and 20240131235959, if all are."""
    for clock_digits in (1, 10**6):
        if 19_000_101 * clock_digits <= values.min() and values.max() < 21_000_000 * clock_digits:
            days, clock = np.divmod(values, clock_digits)
            distinct, codes = np.unique(days, return_inverse=True)
            if len(distinct) > 200 * 366:
                return None
            midnights = np.array([_midnight(str(day), ("%Y%m%d",)) for day in distinct])
            if (midnights != MISSING).all():
                seconds = clock // 10**4 * 3600 + clock // 100 % 100 * 60 + clock % 100
                return midnights[codes] + seconds * 10**6
    return None


def _date_words(text: str) -> str:
    """Numbers and a three-letter month, such as '5 mar 2024' for 'Tue, 5th March 2024'."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text[:80].lower())
    words = re.findall(r"\d+|[^\W\d_]+", _FILLERS.sub(" ", text))
    return " ".join(word if word.isdigit() else word[:3] for word in words if word != "t")


def _midnight(words: str, formats: tuple[str, ...]) -> int:
    for pattern in formats if words else ():
        with suppress(ValueError):
            return (datetime.strptime(words, pattern).date() - date(1970, 1, 1)).days * DAY
    return MISSING


def _since_midnight(text: str) -> int:
    if not (match := _PYTHON_CLOCK(text)):
        return MISSING if text else 0
    hours, minutes, seconds, fraction, half, sign, zone_hours, zone_minutes = match.groups("")
    hour = int(hours)
    if hour > (12 if half else 24) or int(minutes) > 59 or int(seconds or 0) > 60:
        return MISSING
    if half:
        hour = hour % 12 + 12 * (half in "pP")
    zone = int(zone_hours or 0) * HOUR + int(zone_minutes or 0) * MINUTE
    clock = hour * HOUR + int(minutes) * MINUTE + int((seconds or "0") + fraction.ljust(6, "0")[:6])
    return clock + (zone if sign == "-" else -zone)
