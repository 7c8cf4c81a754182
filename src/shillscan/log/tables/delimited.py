"""Delimited text and adjacency lists."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from shillscan.errors import InputError
from shillscan.log.tables.layout import (
    DELIMITERS,
    MAX_COLUMNS,
    ONE_COLUMN,
    SPACES,
    Layout,
    Record,
    records,
    words,
)
from shillscan.log.tables.plain import load_plain
from shillscan.log.tables.table import Cells, Table, Workspace, shown
from shillscan.log.tables.text import MAX_LINE, TextFile

QUOTINGS = (('"', '"'), ('"', "\\"), ("", ""))
"""Quote and escape: as in RFC 4180, as MySQL writes them, and none."""
END = "\x1e"
"""Fills a last row of ours. DuckDB drops all that follows an unclosed quote, and so this row."""
NEVER_FREE_TEXT = ("user", "item", "event")

_READ_CSV = f"""read_csv($path, columns = $columns, delim = $delimiter, quote = $quote,
    escape = $escape, parallel = $parallel, auto_detect = false, header = false, strict_mode = true,
    new_line = '\\n', hive_partitioning = false,
    max_line_size = {4 * MAX_LINE}, buffer_size = {4 * MAX_LINE + 1024})"""


def tidy(block: bytes, delimiter: str) -> bytes:
    """The lines without empty rows, and with one byte for a delimiter."""
    data = np.frombuffer(b"\n" + block, np.uint8)
    unusual = (data[1:] <= ord(" ")) | (data[1:] == ord(delimiter[0]))
    if (unusual & (data[:-1] == ord("\n"))).any():
        empty_row = rb"\n(?:[ \t\n%b]*\n)" % re.escape(delimiter[0]).encode()
        block = re.sub(empty_row, b"\n", b"\n" + block)[1:]
    if delimiter == SPACES:
        block = block.replace(b"\t", b" ")
        while b"  " in block:
            block = block.replace(b"  ", b" ")
        return block.replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")
    return block.replace(b"::", ONE_COLUMN.encode()) if delimiter == "::" else block


def spool(blocks: Iterable[bytes], path: Path) -> tuple[int, bool]:
    """Write clean UTF-8 for DuckDB. Returns the count of lines, and whether any has a quote."""
    lines, quotes = 0, False
    with path.open("wb") as file:
        for block in blocks:
            file.write(block)
            lines += block.count(b"\n")
            quotes = quotes or b'"' in block
    return lines, quotes


class DelimitedTable(Table):
    line_word = "line"

    def __init__(self, file: TextFile, layout: Layout, workspace: Workspace) -> None:
        super().__init__(file.source, workspace)
        if layout.width > MAX_COLUMNS:
            raise InputError(f"{self.source} is over the limit of {MAX_COLUMNS:,} columns.")
        self.file, self.layout, self.width = file, layout, layout.width
        self.form = DELIMITERS[layout.delimiter] + ("" if layout.header else ", no header")
        self.names = None
        if layout.header:
            names = [name.strip() for name in layout.header.cells]
            self.names = (names + [""] * self.width)[: self.width]
        self.set_sample([row.cells for row in layout.data])
        self._separator = ONE_COLUMN if layout.delimiter == "::" else layout.delimiter[0]
        self._quoted = True
        if layout.title:
            text = shown(" ".join(layout.title[0].cells).strip())
            note = f"Lines taken for a title, not data: {len(layout.title)}, starting with {text}."
            like_data = any(len(r.cells) == self.width and all(r.cells) for r in layout.title)
            (self.warnings if like_data or not layout.header else self.notes).append(note)

    def _blocks(self) -> Iterator[bytes]:
        blocks = self.file.blocks(self.layout.skip)
        return filter(None, (tidy(block, self.layout.delimiter) for block in blocks))

    def _records(self) -> Iterator[Record]:
        lines = (line for line in self.file.lines() if line[0] > self.layout.skip)
        return records(lines, self.layout.delimiter, self._quoted)

    def place(self, row: int) -> str:
        record = next(islice(self._records(), row, None), None)
        return f"{self.line_word} {record.first_line}" if record else super().place(row)

    def load(self, roles: dict[str, int]) -> Cells:
        return load_plain(self, roles, self._blocks(), self._separator) or self.load_text(roles)

    def load_text(self, roles: dict[str, int]) -> Cells:
        """Parse with DuckDB, in the first quoting under which every row is well formed."""
        end = self._separator.join([END] * self.width).encode() + b"\n"
        lines, quotes = spool(chain(self._blocks(), [end]), self.workspace.folder / "rows.txt")
        lines -= 1
        for quoting in QUOTINGS if quotes else QUOTINGS[-1:]:
            cells = self._parse(roles, *quoting)
            if cells is None:
                continue
            if cells.rows < lines:
                # Two stray quotes would swallow the rows between them.
                if unquoted := self._parse(roles, "", ""):
                    self.warnings.append("Quotes are read as plain text, as they don't pair up.")
                    cells, quoting = unquoted, ("", "")
                else:
                    stored = self.workspace.db.execute("SELECT count(*) FROM cells").fetchall()
                    if stored != [(cells.rows,)]:  # The failed attempt replaced the rows.
                        self._parse(roles, *quoting)
                    self.notes.append(f"Lines that continue a quoted cell: {lines - cells.rows:,}.")
            self._quoted = bool(quoting[0])
            if self._quoted or cells.rows == lines:
                return cells
        raise self._malformed()

    def _parse(self, roles: dict[str, int], quote: str, escape: str) -> Cells | None:
        import duckdb

        parameters = {
            "path": str(self.workspace.folder / "rows.txt"),
            "columns": {f"c{column}": "VARCHAR" for column in range(self.width)},
            "delimiter": self._separator,
            "quote": quote,
            "escape": escape,
            # Threads have to guess where rows begin, which quoted line ends can defeat.
            "parallel": not quote,
        }
        columns = ", ".join(f"c{column}" for column in roles.values())
        try:
            cells = self.store(roles, f"SELECT {columns} FROM {_READ_CSV}", parameters)
        except duckdb.InvalidInputException:
            return None
        cells.rows -= 1
        drop_end = f"""DELETE FROM cells WHERE rowid = {cells.rows} AND "{next(iter(roles))}" = ?"""
        if self.workspace.db.execute(drop_end, [END]).fetchall() != [(1,)]:
            return None
        keys = [role for role in roles if role in NEVER_FREE_TEXT and not quote]
        if any(cells.array(f"""starts_with(ltrim("{role}"), '"')""").any() for role in keys):
            return None
        return cells

    def _malformed(self) -> InputError:
        """The first row that DuckDB can't have accepted, found again for its true line."""
        self._quoted = True
        spanning = []
        for record in self._records():
            count = len(record.cells)
            if count < self.width or any(record.cells[self.width :]):
                found = f"the row has {count} field{'s' * (count != 1)}, not {self.width}."
                if record.last_line > record.first_line or "\n" in record.cells[-1]:
                    return self._error(record.first_line, count - 1, "a quote isn't closed.")
                if count > self.width:
                    found += " Text that holds the delimiter needs quotes."
                if self.layout.delimiter == SPACES and not self.names:
                    found += " If the lines list each user's items, add --layout adjacency."
                return self._error(record.first_line, min(count, self.width), found)
            if record.last_line > record.first_line or "\n" in record.cells[-1]:
                spanning.append(record)
        separator = re.escape(self.layout.delimiter[0])
        closed_early = re.compile(f'(?:^|{separator})"(?:[^"]|"")*+"(?!{separator}|$)')
        for number, line in self.file.lines():
            if number > self.layout.skip and (match := closed_early.search(line)):
                before = next(records([(number, line[: match.end()])], self.layout.delimiter))
                problem = "text follows a closing quote. Quotes within quotes must be doubled."
                return self._error(number, len(before.cells) - 1, problem)
        # A quote left open runs on to the next quote, or to the end.
        suspects = [r for r in spanning if r.cells[-1].endswith(('"', "\n"))] or spanning
        if suspects:
            cells = suspects[0].cells
            column = next((c for c, cell in enumerate(cells) if "\n" in cell), 0)
            return self._error(suspects[0].first_line, column, "a quote seems not to be closed.")
        return InputError(f"{self.source} has quotes that don't pair up.")

    def _error(self, line: int, column: int, problem: str) -> InputError:
        return InputError(
            f"{self.source}, {self.line_word} {line}, {self.label(column)}: {problem}"
        )


class AdjacencyTable(Table):
    """Lines of a user and all their items. Each pair is a row, and so is a user without items."""

    form = "adjacency list"
    width = 2

    def __init__(self, file: TextFile, workspace: Workspace) -> None:
        super().__init__(file.source, workspace)
        self.file = file
        self.names = ["user", "item"]
        self.set_sample([])

    def place(self, row: int) -> str:
        for number, line in self.file.lines():
            row -= max(1, len(words(line)) - 1)
            if row < 0:
                return f"line {number}"
        return "last line"

    def load_text(self, roles: dict[str, int]) -> Cells:
        path = self.workspace.folder / "rows.txt"
        spool((tidy(block, SPACES) for block in self.file.blocks()), path)
        columns = ", ".join(f"c{column}" for column in roles.values())
        query = f"""SELECT {columns} FROM (
            SELECT words[1] AS c0, unnest(if(len(words) > 1, words[2:], [''])) AS c1
            FROM (SELECT string_split(line, ' ') AS words FROM {_READ_CSV}))"""
        parameters = {
            "path": str(path),
            "columns": {"line": "VARCHAR"},
            "delimiter": "\t",
            "quote": "",
            "escape": "",
            "parallel": True,
        }
        return self.store(roles, query, parameters)
