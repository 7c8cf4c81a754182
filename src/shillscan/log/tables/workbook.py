"""Spreadsheets. A sheet becomes delimited text, one line for each of its rows."""

import csv
import re
import zipfile
from pathlib import Path

from shillscan.errors import InputError
from shillscan.log.tables.table import shown
from shillscan.log.tables.typed import cell_text

MAX_CELLS = 50_000_000
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')


def check_extent(source: str, archive: zipfile.ZipFile) -> None:
    """Sheets are read as full rectangles, which one far-off cell can make enormous."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as sheet:
                extent = _EXTENT.search(sheet.read(4096))
            if extent:
                letters = enumerate(reversed(extent[1]))
                columns = sum((letter - ord("@")) * 26**place for place, letter in letters)
                if columns * int(extent[2]) > MAX_CELLS:
                    raise InputError(
                        f"{source} has a sheet that reaches cell {(extent[1] + extent[2]).decode()}"
                        f", over the limit of {MAX_CELLS:,} cells. Save the log as CSV."
                    )


def write_sheet(path: Path, target: Path) -> list[str]:
    """Write the longest sheet as tab-separated text. Returns warnings."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except CalamineError as error:
        raise InputError(f"{path} can't be read as a workbook: {error}") from None
    sheets = sorted((sheet for sheet in sheets if sheet.height), key=lambda sheet: -sheet.height)
    if not sheets:
        raise InputError(f"{path} is empty.")
    with target.open("w", encoding="utf-8", newline="") as text:
        text.write("\n" * (sheets[0].start or (0, 0))[0])
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            [re.sub(r"[\r\n]+", " ", cell_text(value)) for value in row]
            for row in sheets[0].to_python()
        )
    if len(sheets) == 1:
        return []
    return [f"Only the longest of {len(sheets)} sheets is read: {shown(sheets[0].name)}."]
