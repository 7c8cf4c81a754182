"""The default detector. It needs no labels, ratings or times, and no guess at the share of fakes.

It rehearses many kinds of campaign against the user's own log, learns from them which items are
under attack, and then which of those items' accounts take part. docs/auto-detector.md has more.
"""

from pydantic import Field, field_validator

from shillscan.detectors.auto.simulate import FAMILIES, Family
from shillscan.detectors.protocol import Case, Detection
from shillscan.errors import InputError
from shillscan.log import Log
from shillscan.runs.room import GIB, OVERRIDE, free_memory
from shillscan.settings import Settings

FALSE_ALARMS = 0.1
BYTES_A_ROW, BYTES_AN_ACCOUNT, BYTES_AN_ITEM = 200, 1_000, 1_000
"""The memory that a scan takes besides its log, from benchmarks/large_scan.py."""


class AutoDetector(Settings):
    false_alarms: float | None = Field(None, gt=0, lt=1)
    """The greatest share of the flagged accounts that may be expected to be genuine.

    The default is 0.1, except that a model learnt from both classes of label maximises F1.
    """
    campaigns: int = Field(240, ge=60, le=5_000)
    """How many campaigns to rehearse."""
    leave_out: tuple[Family, ...] = ()
    """Attack families not to rehearse, to measure how the scan fares against an unknown kind."""

    @field_validator("leave_out")
    @classmethod
    def _keeps_a_family(cls, leave_out: tuple[Family, ...]) -> tuple[Family, ...]:
        if set(leave_out) == set(FAMILIES):
            raise ValueError("at least one attack family must be rehearsed")
        return leave_out

    def detect(self, case: Case) -> Detection:
        # XGBoost and Numba are slow to import.
        from shillscan.detectors.auto.scan import Scan

        if not len(case.log):
            raise InputError("The log has no rows to scan.")
        _check_memory(case.log)
        scan = Scan(case, self.false_alarms or FALSE_ALARMS)
        scan.search(self.campaigns, self.leave_out)
        scan.learn_from_labels(maximise_f1=self.false_alarms is None)
        return scan.detection()


def _check_memory(log: Log) -> None:
    need = BYTES_A_ROW * len(log) + BYTES_AN_ACCOUNT * log.n_users + BYTES_AN_ITEM * log.n_items
    if need > (free := free_memory()):
        raise InputError(
            f"Scanning {len(log):,} rows of {log.n_users:,} accounts needs about "
            f"{need / GIB:,.2f} GiB more memory, and {free / GIB:,.2f} GiB are free. Use a larger "
            f"machine, or a shorter period of the log. To try anyway, set {OVERRIDE} to a larger "
            "figure."
        )
