import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shillscan.search.breaking_point import Mark, Rung, breaking_point, climb_ladder

HALF = Mark("push", 0.5)


def rung(budget, *rates):
    return Rung(budget, budget, "", np.array(rates))


def climb(rate_at, start, ceiling, bisections, mark=HALF, forecast=None):
    def measure(budget):
        yield []
        return rung(budget, rate_at(budget), rate_at(budget))

    def progress(budget):
        yield []
        return forecast(budget)

    known = [rung(budget, rate_at(budget), rate_at(budget)) for budget in (0, start)]
    ladder = climb_ladder(known, measure, mark, ceiling, bisections, forecast and progress)
    with pytest.raises(StopIteration) as end:
        for _ in range(100):
            next(ladder)
    return end.value.value


@given(st.integers(0, 3000), st.integers(1, 500), st.integers(0, 14))
def test_the_interval_holds_the_true_point(needed, start, bisections):
    rungs = climb(lambda budget: float(budget >= needed), start, 2000, bisections)
    point = breaking_point(rungs, HALF)
    assert len({r.budget for r in rungs}) == len(rungs)
    if needed > 2000:
        assert point.rung is None and rungs[-1].budget == 2000
    else:
        assert point.low <= needed <= point.high == point.rung.fakes <= 2 * needed + 1
        assert bisections < 14 or point.rung.fakes == needed


@given(st.integers(1, 3000), st.integers(1, 10_000))
def test_a_wrong_forecast_costs_fits_and_not_the_point(needed, forecast):
    rungs = climb(lambda n: float(n >= needed), 10, 2000, 0, forecast=lambda n: n / forecast)
    point = breaking_point(rungs, HALF)
    if needed > 2000:
        assert point.rung is None and rungs[-1].budget == 2000
    else:
        assert point.low <= needed <= point.rung.fakes <= 2 * needed + 1


def test_a_good_forecast_spares_the_budgets_on_the_way():
    rungs = climb(lambda n: n / 2000, 10, 5000, 0, forecast=lambda n: n / 1000)
    assert [r.budget for r in rungs] == [0, 10, 640, 1280]


def test_a_nuke_must_halve_what_the_item_had():
    mark = Mark.for_share("nuke", 0.5, clean_rate=0.4)
    rungs = climb(lambda budget: 0.4 - budget / 1000, 100, 1000, 12, mark)
    assert breaking_point(rungs, mark).rung.fakes == 200


def test_doubtful_budgets_widen_the_interval():
    rungs = [rung(0, 0, 0), rung(25, 0.1, 0.11), rung(50, 0.3, 0.6), rung(70, 0.4, 0.7)]
    point = breaking_point([*rungs, rung(100, 0.9, 0.91)], HALF)
    assert (point.low, point.rung.fakes, point.high) == (26, 70, 100)
    assert breaking_point(rungs, HALF).high is None
