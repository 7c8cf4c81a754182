"""Whole audits through the command: a quick one of a large log, and a grid on one core and two."""

import argparse
import tempfile
from pathlib import Path

from large_audit import write_log
from processes import aside, run_command

GRID = "--attack copy --attack cover --budget 50 --budget 100 --seeds 2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["quick", "cores"])
    parser.add_argument("--millions", type=int, help="of rows: 20 for quick, and 1 for cores")
    parser.add_argument("--out", type=Path, help="keeps the quick audit's run folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        log = Path(name, "log.parquet")
        aside(write_log, log, f"{options.millions or (20 if options.part == 'quick' else 1)}m")
        if options.part == "quick":
            out = options.out or Path(name, "quick")
            print(run_command("audit", log, "--effort", "quick", "--out", out))
            return
        one, two = (
            run_command("audit", log, *GRID.split(), "--jobs", jobs, "--out", Path(name, jobs))
            for jobs in "12"
        )
        print(f"One core: {one}\nTwo: {two}\n{one['wall s'] / two['wall s']:.2f}x")


if __name__ == "__main__":
    main()
