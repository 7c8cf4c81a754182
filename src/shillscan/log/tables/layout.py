"""How a text file is laid out: its delimiter, and where its title, header and data lie."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from shillscan.log.tables.text import MAX_LINE

SPACES = "  "
"""Any run of spaces and tabs."""
ONE_COLUMN = "\x1f"
"""The unit separator, which stands in where a delimiter is needed that text doesn't hold."""
DELIMITERS = {
    "::": "'::'-separated",
    "\t": "tab-separated",
    ";": "semicolon-separated",
    "|": "pipe-separated",
    ",": "comma-separated",
    SPACES: "space-separated",
    " ": "space-separated",
    ONE_COLUMN: "one column",
}
MAX_TITLE_LINES = 50
MAX_COLUMNS = 5000

Line = tuple[int, str]
words = re.compile(r"[^ \t]+").findall
"""A line's words. Unlike `str.split`, this leaves no-break spaces within them."""
_DIGIT = re.compile(r"\d").search
_SURELY_NAME = re.compile(r"(?i)^ *(user|item|.{0,40}id)(:token)? *$").search
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ T+Z-]*").fullmatch


@dataclass(frozen=True)
class Expect:
    """What the caller knows about a file before it is opened."""

    is_name: Callable[[str], bool]
    """Whether a cell is a known column name."""
    encoding: str | None = None
    adjacency: Literal["no", "possible", "likely", "yes"] = "no"
    spaces: bool = True
    """Whether spaces may separate columns."""


@dataclass(frozen=True)
class Record:
    first_line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int
    title: list[Record]
    header: Record | None
    data: list[Record]
    evidence: tuple[float, ...]
    """The layout with the most is the file's."""

    @property
    def skip(self) -> int:
        """How many lines lie above the data."""
        above = self.header or (self.title[-1] if self.title else None)
        return above.last_line if above else 0


def records(lines: Iterable[Line], delimiter: str, quoted: bool = True) -> Iterator[Record]:
    """The rows that aren't empty, with their lines. This serves samples and error messages."""
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, line in lines:
            if line.strip(" \t" + delimiter):
                numbers.append(number)
                if delimiter == SPACES:
                    line = re.sub(r"[ \t]+", " ", line).strip(" ")
                yield (line.replace("::", ONE_COLUMN) if delimiter == "::" else line) + "\n"

    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE))
    reader = csv.reader(
        texts(),
        delimiter=ONE_COLUMN if delimiter == "::" else delimiter[0],
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter[0] != " ",
    )
    try:
        for cells in reader:
            yield Record(numbers[0], numbers[-1], cells[: MAX_COLUMNS + 1])
            numbers.clear()
    except csv.Error:  # A quote that never closes has outgrown the limit.
        yield Record(numbers[0], numbers[-1], [""])


def is_adjacency(lines: list[Line], expect: Expect) -> bool:
    """Whether each line is a user followed by all their items."""
    if expect.adjacency in ("no", "yes"):
        return expect.adjacency == "yes"
    rows = [words(line) for _, line in lines]
    if len({row[0] for row in rows}) < len(rows):
        return False
    if not all(re.fullmatch(r"[A-Za-z_]*\d\w*", cell) for row in rows for cell in row):
        return False
    if expect.adjacency == "likely":
        return True
    widths = Counter(map(len, rows))
    [(usual, count)] = widths.most_common(1)
    # A narrow table with a few broken rows is ragged too.
    ragged = count <= len(rows) * (0.8 if max(widths) > 4 else 0.5)
    return ragged or (usual > 6 and all(cell.isdigit() and len(cell) < 9 for cell in rows[0]))


def find_layout(lines: list[Line], expect: Expect) -> Layout:
    present = [d for d in DELIMITERS if any(d[0] in line for _, line in lines)]
    layouts = [_layout(lines, d, expect) for d in present if expect.spaces or d[0] != " "]
    layouts = [layout for layout in layouts if layout.width > 1]
    return max(layouts, key=lambda x: x.evidence, default=None) or _layout(
        lines, ONE_COLUMN, expect
    )


def _layout(lines: list[Line], delimiter: str, expect: Expect) -> Layout:
    rows = list(records(lines, delimiter))
    if any(row.last_line > row.first_line for row in rows):
        unquoted = list(records(lines, delimiter, quoted=False))
        if len({len(row.cells) for row in unquoted}) == 1:
            rows = unquoted
    # Counted from the end, so that in a tie the data outvotes a title.
    widths = Counter(len(row.cells) for row in reversed(rows))
    width = widths.most_common(1)[0][0] if rows else 1

    start, known = _known_header(rows, width, delimiter, expect)
    if not known:
        start = _title_length(rows, width)
    has_header = known or (width > 1 and _unknown_header(rows[start:]))
    header = rows[start] if has_header else None
    data = rows[start + bool(header) :]
    if header:
        # Only empty cells at the end may make the header and the rows differ in width.
        named = _filled(header.cells)
        if width < named or any(_filled(r.cells) > len(header.cells) for r in data):
            width = len(header.cells)
    regular = sum(len(row.cells) == width for row in data) / max(1, len(data))
    # Spaces, commas and pipes also occur within cells; tabs and '::' hardly do.
    breadth = min(width, 2.5) if delimiter[0] == " " else width
    evidence = (known, regular > 0.6, delimiter in ("::", "\t"), regular, breadth)
    return Layout(delimiter, width, rows[:start], header, data, evidence)


def _filled(cells: list[str]) -> int:
    """The width without the empty cells at the end."""
    return max((column + 1 for column, cell in enumerate(cells) if cell.strip()), default=0)


def _known_header(
    rows: list[Record], width: int, delimiter: str, expect: Expect
) -> tuple[int, int]:
    """The early row that is most like a header, and how many known names it has."""
    best, start = (False, 0), 0
    for position, row in enumerate(rows[: MAX_TITLE_LINES + 1]):
        known = sum(map(expect.is_name, row.cells))
        fits = _filled(row.cells) <= width <= len(row.cells) + 1
        if known == 1:
            # One name alone may be a title, or a value in a file without a header.
            alone = _filled(row.cells) == 1 < width
            late = width > 1 and position > _title_length(rows, width)
            if late and position == 1:  # Below a row that names groups of columns.
                late = all(rows[0].cells) or any(map(_DIGIT, rows[0].cells))
            if alone or late or not fits or any(_NUMBER(cell.strip()) for cell in row.cells):
                continue
            if not (
                width == 1 or any(map(_SURELY_NAME, row.cells)) or _unknown_header(rows[position:])
            ):
                continue
        if known and (fits or delimiter[0] != " ") and (fits, known) > best:
            best, start = (fits, known), position
    return start, best[1]


def _title_length(rows: list[Record], width: int) -> int:
    """How many leading rows are words that don't have the table's shape."""
    for position, row in enumerate(rows[: MAX_TITLE_LINES + 1]):
        first = row.cells[0].strip()
        alone = _filled(row.cells) == 1 < width
        like_data = len(row.cells) == width and any(map(_NUMBER, row.cells))
        comment = first[:1] == "#" and not (like_data or rows[-1].cells[0].startswith("#"))
        prose = (alone and not _NUMBER(first)) or (len(row.cells) != width and not _DIGIT(first))
        if not (comment or (first and prose)):
            return position
    return 0


def _unknown_header(rows: list[Record]) -> bool:
    """Whether the first row is words above a column of numbers, or above ids with digits."""
    if len(rows) < 2 or any(_NUMBER(cell.strip()) for cell in rows[0].cells):
        return False
    columns = [
        (name, [r.cells[column].strip() for r in rows[1:] if column < len(r.cells)])
        for column, name in enumerate(rows[0].cells)
        if name.strip()
    ]
    if any(name.strip() in cells for name, cells in columns):
        return False
    return any(
        any(cells) and all(map(_NUMBER, filter(None, cells))) for _, cells in columns
    ) or all(not _DIGIT(name) and all(map(_DIGIT, filter(None, cells))) for name, cells in columns)
