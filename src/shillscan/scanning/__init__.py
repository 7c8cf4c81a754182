"""The scan: from a log to flagged accounts, items and campaigns."""

from shillscan.detectors.choose import choose_detector, detector_name, run_detector
from shillscan.scanning.case import make_case, parse_since
from shillscan.scanning.clean import check_clean_path, write_clean
from shillscan.scanning.findings import Findings, make_findings

__all__ = [
    "Findings",
    "check_clean_path",
    "choose_detector",
    "detector_name",
    "make_case",
    "make_findings",
    "parse_since",
    "run_detector",
    "write_clean",
]
