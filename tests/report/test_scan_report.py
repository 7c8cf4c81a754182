from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shillscan import read_log, scan
from shillscan.report import scan as scan_report
from shillscan.report.scan_charts import MOST_POINTS, item_chart, score_chart
from shillscan.report.standing import standing


def drawn(chart):
    """The chart's lines and groups of bars, by their names in the legend."""
    handles, names = chart.figure().axes[0].get_legend_handles_labels()
    return dict(zip(names, handles, strict=True))


def test_standing_counts_latest_ratings_and_ranks_a_lone_top_rating_below_many_good_ones():
    rows = [("a", "lone", 1), ("a", "lone", 5), ("a", "unrated", None)]
    rows += [(f"u{n}", "good", 5 - n % 2) for n in range(20)]
    rows += [(f"u{n}", "poor", 2) for n in range(20)]
    table = standing(read_log(pd.DataFrame(rows, columns=["user", "item", "rating"])).latest)
    assert table.loc[["good", "lone", "poor"]].to_numpy().tolist() == [
        [20, 20, 1, 4.5, 1],
        [1, 1, 2, 5, 2],
        [20, 0, 4, 2, 3],
    ]
    assert table.loc["unrated", ["mean", "mean_rank"]].isna().all()


def test_a_push_is_told_in_words_and_drawn_with_the_flagged_marked(planted, scanned):
    result = scanned(planted({"low": 5}))
    assert result.finding[1:] == [
        "Found a campaign: 12 accounts that seem to be pushing item low.",
        "Without the flagged accounts, its mean rating would be 2.00 instead of 4.25, and its "
        "rank by rating 22 instead of 2.",
    ]
    assert list(result.figures) == ["campaign-1", "scores"]
    lines = {name: line.get_ydata() for name, line in drawn(result.figures["campaign-1"]).items()}
    assert lines["Flagged (12)"].round().tolist() == [5] * 12
    assert lines["Others (4)"].round().tolist() == [2] * 4
    assert (lines["Mean so far"][-1], lines["Mean without flagged"][-1]) == (4.25, 2)


@pytest.mark.parametrize(
    ("ratings", "words"),
    [
        ({"high": 1}, "dragging down item high. Without the flagged accounts, its mean rating "
         "would be 5.00 instead of 2.00"),
        ({"high": 1, "low": 5}, "pushing item low, and dragging down item high."),
        ({"new": 5}, "No account but the flagged ones rated item new."),
    ],
)  # fmt: skip
def test_the_finding_fits_the_campaign(ratings, words, planted, scanned):
    frame = planted(ratings)
    frame.loc[:99, "rating"] = 1  # A nuke stands out only against other people's low ratings.
    assert words in " ".join(scanned(frame).finding)


@pytest.mark.parametrize("missing", ["rating", "timestamp"])
def test_without_ratings_or_times_bars_count_both_sides(missing, planted, scanned):
    bars = drawn(scanned(planted({"low": 5}).drop(columns=missing)).figures["campaign-1"])
    totals = {name: sum(group.datavalues) for name, group in bars.items()}
    assert totals == {"Other accounts": 4, "Flagged accounts": 12}


def test_a_log_of_bare_pairs_speaks_of_likes(planted, scanned):
    result = scanned(planted({"low": 5})[["user", "item"]])
    assert "likes would be 4 instead of 16, and its rank by likes 21 instead of 1." in repr(result)
    assert list(result.figures) == ["scores"]
    assert "Mean rating" not in result.to_html()


def test_a_timeline_that_would_lack_the_flagged_gives_way_to_the_ratings(planted, scanned):
    frame = planted({"low": 5})
    frame.loc[frame["user"].str.startswith("bot"), "timestamp"] = pd.NaT
    assert scanned(frame).figures["campaign-1"].title == "Ratings of item low"


def test_a_busy_item_is_sampled_but_its_mean_is_whole():
    size = 5000
    frame = pd.DataFrame({"user": range(size), "item": "a", "rating": 1 + np.arange(size) % 5})
    log = read_log(frame.assign(timestamp=1_700_000_000 + 60 * frame["user"]))
    lines = drawn(item_chart(log, np.arange(size) < 10, "a"))
    assert len(lines["Others (300 of 4,990)"].get_xdata()) == MOST_POINTS
    assert len(lines["Flagged (10)"].get_xdata()) == 10
    assert lines["Mean so far"].get_ydata()[-1] == 3


@pytest.mark.parametrize("ends", [("0001-01-01", "9999-12-31"), ("2024-05-05", "2024-05-05")])
@pytest.mark.parametrize("ratings", [{}, {"rating": [1, 5]}])
def test_extreme_and_equal_times_can_be_drawn(ends, ratings):
    log = read_log(pd.DataFrame({"user": ["a", "b"], "item": "x", **ratings}))
    log = replace(log, times=np.array(ends, "datetime64[us]"))
    assert "Flagged" in item_chart(log, np.array([True, False]), "x").svg()


@pytest.mark.parametrize("scores", [[0, 0.49, 0.5, 7], [0, 0, 0, 0], [1e9, 1e9, 1e9 + 1e-6, 1e9]])
def test_the_threshold_parts_the_bars_and_every_account_is_in_one(scores):
    parts = drawn(score_chart(pd.DataFrame({"score": scores, "flagged": [0, 0, 1, 1]})))
    cut = min(scores[2:])
    assert parts[f"Threshold {cut:.3g}"].get_xdata()[0] == cut
    assert parts["Flagged"][0].get_x() == pytest.approx(cut)
    assert [sum(parts[side].datavalues) for side in ("Flagged", "Not flagged")] == [2, 2]


def test_flags_without_a_campaign_raise_no_alarm(people):
    result = scan(people, detector="pca", jobs=1)
    assert "No campaign was found" in result.finding[0]
    assert "can't tell how many of the flags are false" in result.finding[1]
    assert 'class="finding alarm"' not in result.to_html()


def test_a_detector_that_cannot_count_its_errors_finds_only_possible_campaigns(planted, scanned):
    result = scanned(planted({"low": 5}), labels={"u100": 1})
    assert result.finding[2].startswith("Without all 13 flagged accounts")
    assert 'class="finding alarm"' in result.to_html()
    unsure = replace(result, expected_false=None)
    assert unsure.finding[1].startswith("Found a possible campaign: 12 accounts")
    assert 'class="finding alarm"' not in unsure.to_html()


def test_campaigns_past_the_last_chart_stay_in_the_tables(planted, scanned, monkeypatch):
    monkeypatch.setattr(scan_report, "MOST_CHARTS", 1)
    result = scanned(planted(*({f"new{n}": 5} for n in range(3)), size=10))
    page = result.to_html()
    assert result.finding[1].startswith("Found 3 campaigns of 30 accounts")
    assert list(result.figures) == ["campaign-1", "scores"]
    assert 'href="#campaign-1"' in page and 'href="#campaign-2"' not in page
    assert all(f"item new{n}" in page.partition("Flagged items")[2] for n in range(3))
    assert page == result.to_html()
