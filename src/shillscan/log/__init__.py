"""The immutable `Log`, its readers, filters and splits."""

from shillscan.log.log import Log
from shillscan.log.scale import Scale

__all__ = ["Log", "Scale"]
