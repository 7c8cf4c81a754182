"""An audit's figures and its page."""

from collections.abc import Sequence

from shillscan.report import audit_charts, audit_setup, audit_tables
from shillscan.report.audit_facts import Facts
from shillscan.report.charts import Chart, Figures
from shillscan.report.page import render_page
from shillscan.report.verdict import verdict
from shillscan.report.words import count, listed, share_in_words

MOST_CHARTS = 6
"""In each section of the page. `audit_figures` has them all."""
MOST_FAILURES = 20


def _charts(facts: Facts) -> dict[str, list[Chart]]:
    return {
        "budget": audit_charts.budget_charts(facts),
        "attacks": audit_charts.attack_charts(facts),
        "defences": audit_charts.defence_charts(facts),
        "uplift": audit_charts.uplift_charts(facts),
    }


def audit_figures(facts: Facts) -> Figures:
    return Figures(
        (f"{section}-{number}", chart)
        for section, charts in _charts(facts).items()
        for number, chart in enumerate(charts, 1)
    )


def audit_page(facts: Facts, reading: Sequence[str]) -> str:
    settings, worst = facts.settings, facts.worst(defence=facts.defences[0])
    return render_page(
        "audit.html",
        facts=facts,
        record=facts.record,
        settings=settings,
        finding=verdict(facts),
        # No tone is calm: an audit can show exposure, but never its absence.
        tone="alarm" if worst and facts.gain(worst) > 0 else "",
        share=share_in_words(settings["search"]["share"]),
        charts=_charts(facts),
        most_charts=MOST_CHARTS,
        most_failures=MOST_FAILURES,
        breaking=audit_tables.breaking_table(facts),
        exposure=audit_tables.exposure_table(facts),
        search=audit_tables.search_table(facts),
        prices=audit_tables.price_table(facts),
        allocations=audit_tables.allocation_table(facts),
        assumptions=audit_setup.assumptions(facts),
        models=audit_setup.trained_models(facts),
        reading=[*reading, *audit_setup.held_out(facts)],
        count=count,
        listed=listed,
    )
