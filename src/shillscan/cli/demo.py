"""The demo command."""

from shillscan.cli.audit import show_audit
from shillscan.cli.options import RunOptions
from shillscan.cli.output import say


def demo(*, run: RunOptions | None = None) -> None:
    """Plant a campaign in a generated log, then scan and audit it."""
    from shillscan.api.demo import demo as run_demo

    result = run_demo(**(run or RunOptions()).keywords("demo"))
    say("", "A generated log", style="bold underline")
    say(result.injection.findings[0])
    say("", "Scan: which accounts are fake?", style="bold underline")
    say(*result.scan.finding, result.verdict, f"Report: {result.scan.report}")
    say("", "Audit: how exposed is a recommender?", style="bold underline")
    show_audit(result.audit)
