"""Files and in-memory tables as columns of text, whatever their form and meaning."""

from shillscan.log.tables.layout import Expect
from shillscan.log.tables.sources import open_table
from shillscan.log.tables.table import MISSING, Cells, Coded, Table, shown

__all__ = ["MISSING", "Cells", "Coded", "Expect", "Table", "open_table", "shown"]
