import numpy as np
import pytest
from scipy import stats

from shillscan.intervals import interval, paired_p


def test_interval_and_test_match_scipy():
    before, after = np.random.default_rng(0).uniform(0.4, 0.6, (2, 5))
    assert paired_p(after - before) == pytest.approx(stats.ttest_rel(after, before).pvalue)
    assert interval(after) == pytest.approx(stats.ttest_1samp(after, 0).confidence_interval())


def test_without_variance_or_repeats():
    assert paired_p(np.zeros(5)) == 1
    assert paired_p(np.full(5, 0.3)) == stats.binomtest(5, 5).pvalue
    assert np.isnan([paired_p(np.ones(1)), *interval(np.ones(1))]).all()
