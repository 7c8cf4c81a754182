"""The immutable `Log`, its readers, filters and splits."""

from shillscan.log.catalogue import Catalogue
from shillscan.log.companions import read_items, read_labels, read_user_attributes, read_users
from shillscan.log.export import log_table
from shillscan.log.generate import generate_log
from shillscan.log.log import Log
from shillscan.log.read import read_held_out, read_log
from shillscan.log.reading import Reading
from shillscan.log.scale import Scale
from shillscan.log.subsets import align, attacker_view, k_core, split

__all__ = [
    "Catalogue",
    "Log",
    "Reading",
    "Scale",
    "align",
    "attacker_view",
    "generate_log",
    "k_core",
    "log_table",
    "read_held_out",
    "read_items",
    "read_labels",
    "read_log",
    "read_user_attributes",
    "read_users",
    "split",
]
