"""JSON Lines, or one JSON array of objects."""

import json
from itertools import islice

from shillscan.errors import InputError
from shillscan.log.tables.delimited import spool
from shillscan.log.tables.layout import MAX_COLUMNS
from shillscan.log.tables.table import SAMPLE_ROWS, Cells, Table, Workspace
from shillscan.log.tables.text import MAX_LINE, TextFile

_OBJECTS = f"""read_json_objects($path, format = $format, hive_partitioning = false,
    maximum_object_size = {4 * MAX_LINE})"""


class JsonTable(Table):
    def __init__(self, file: TextFile, is_array: bool, workspace: Workspace) -> None:
        import duckdb

        super().__init__(file.source, workspace)
        self.file, self.is_array = file, is_array
        self.form = "JSON array" if is_array else "JSON Lines"
        path = workspace.folder / "rows.json"
        spool(file.blocks(), path)
        self._input = {"path": str(path), "format": "array" if is_array else "newline_delimited"}
        try:
            # All rows are searched, as a key may first occur late.
            query = f"""SELECT DISTINCT unnest(json_keys(json)) FROM {_OBJECTS}
                LIMIT {MAX_COLUMNS + 1}"""
            keys = workspace.db.execute(query, self._input).fetchall()
        except duckdb.InvalidInputException:
            raise self._malformed() from None
        if not 0 < len(keys) <= MAX_COLUMNS:
            raise InputError(f"{self.source} must hold objects with 1 to {MAX_COLUMNS:,} keys.")
        query = f"SELECT json_keys(json) FROM {_OBJECTS} LIMIT {SAMPLE_ROWS}"
        early = [
            key for (row,) in workspace.db.execute(query, self._input).fetchall() for key in row
        ]
        self._keys = self.names = list(dict.fromkeys(early + sorted(key for (key,) in keys)))
        self.width = len(self._keys)
        query, parameters = self._select(list(range(self.width)))
        self.set_sample(workspace.db.execute(f"{query} LIMIT {SAMPLE_ROWS}", parameters).fetchall())

    def _select(self, columns: list[int]) -> tuple[str, dict[str, object]]:
        pointers = ["/" + self._keys[c].replace("~", "~0").replace("/", "~1") for c in columns]
        # The number 7.0 is the id 7; the string "7.0" isn't.
        texts = ", ".join(
            f"if(suffix(v[{n}]::VARCHAR, '.0'), left(v[{n}]::VARCHAR, -2), v[{n}] ->> '$')"
            for n in range(1, len(columns) + 1)
        )
        query = f"SELECT {texts} FROM (SELECT json_extract(json, $pointers) AS v FROM {_OBJECTS})"
        return query, {**self._input, "pointers": pointers}

    def load_text(self, roles: dict[str, int]) -> Cells:
        return self.store(roles, *self._select(list(roles.values())))

    def place(self, row: int) -> str:
        if self.is_array:
            return f"object {row + 1}"
        return f"line {next(islice(self.file.lines(), row, None))[0]}"

    def _malformed(self) -> InputError:
        documents = self.file.lines()
        if self.is_array:
            documents = iter([(1, b"".join(self.file.blocks()).decode())])
        for number, text in documents:
            try:
                json.loads(text)
            except json.JSONDecodeError as error:
                place = f"line {number + error.lineno - 1}, column {error.colno}"
                return InputError(
                    f"{self.source}, {place}: this isn't one JSON value a line ({error.msg})."
                )
            except (RecursionError, ValueError):
                break
        return InputError(f"{self.source} isn't valid {self.form}.")
