import json
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from shillscan.api.scan import scan
from shillscan.detectors import Detection, Verdicts
from shillscan.detectors.pca import Pca
from shillscan.errors import InputError


def flagged(table):
    return set(table.loc[table["flagged"] == 1].iloc[:, 0])


def test_the_tables(frame, by_name):
    titles = pd.DataFrame({"item": ["new", "unrated"], "title": ["The Upstart", "Nobody's"]})
    result = scan(frame, detector=by_name, items=titles)
    for table, kind in ((result.accounts, "user"), (result.items, "item")):
        assert list(table.columns[:4]) == [kind, "score", "flagged", "reasons"]
        assert sorted(table[kind]) == sorted(set(frame[kind]))
        assert table["score"].is_monotonic_decreasing
        assert ((table["reasons"] != "") == (table["flagged"] == 1)).all()
    assert flagged(result.items) == {"new", "old"}
    bot = result.accounts.set_index("user").loc["bot3"]
    assert bot["campaign"] == 1
    assert "One of 12 flagged accounts that gave item new the top rating" in bot["reasons"]
    assert result.campaigns.drop(columns="reasons").astype(str).to_numpy().tolist() == [
        ["1", "push", "new", "The Upstart", "12", "2024-03-10", "2024-03-21"],
        ["2", "nuke", "old", "old", "8", "2022-05-05", "2022-05-05"],
    ]
    assert "20 of 120 accounts" in result.finding[0] and "about 2" in result.finding[0]
    assert "new (The Upstart)" in result.finding[1]


def test_a_detectors_own_item_verdicts_stand(frame, by_name):
    def with_items(case):
        chosen = case.log.item_ids == "old"
        return replace(
            by_name(case), items=Verdicts(1.0 * chosen, chosen, {chosen.argmax(): "So."})
        )

    result = scan(frame, detector=with_items)
    assert result.items.iloc[0, :4].tolist() == ["old", 1, 1, "So."]
    assert result.campaigns["items"].tolist() == ["old"]


def test_ties_follow_neither_ids_nor_rows(frame, by_name):
    result = scan(frame, detector=by_name).accounts
    assert result.equals(scan(frame[::-1], detector=by_name).accounts)
    tied = result["user"][20:].str[1:].astype(int).to_numpy()
    assert abs(np.corrcoef(tied, np.arange(100))[0, 1]) < 0.3
    assert not result.equals(scan(frame, detector=by_name, seed=1).accounts)


def test_row_order_changes_no_score(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    assert scan(frame, detector="xgb-sad").accounts.equals(
        scan(shuffled, detector="xgb-sad").accounts
    )


def test_labels_overrule_the_detector_and_strangers_are_counted(frame, by_name):
    result = scan(frame, detector=by_name, labels={"bot0": 0, "u5": 1, "gone": 1})
    assert "bot0" not in flagged(result.accounts)
    assert result.accounts.set_index("user").loc["u5", "reasons"] == "Labelled fake."
    assert result.accounts["score"].is_monotonic_decreasing
    assert "1 of 3 labelled accounts aren't in the log" in result.warnings[0]


@pytest.mark.parametrize("since", ["2024-03-15", date(2024, 3, 15), "2024-03-15T02:00+02:00"])
def test_since_keeps_recent_findings(since, frame, by_name):
    result = scan(frame, detector=by_name, since=since)
    assert flagged(result.accounts) == {f"bot{n}" for n in range(5, 12)}
    assert flagged(result.items) == {"new"}
    assert result.campaigns["accounts"].tolist() == [7]
    assert "13 older ones" in result.notes[-1]


def test_the_trusted_log_reaches_the_detector_in_the_logs_item_codes(frame, by_name):
    def check(case):
        assert sorted(case.log.item_ids[case.trusted.items]) == ["i3", "old"]
        return by_name(case)

    earlier = pd.DataFrame({"user": ["x", "y", "z"], "item": ["old", "gone", "i3"], "rating": 4})
    assert len(flagged(scan(frame, detector=check, trusted=earlier).accounts)) == 20
    with pytest.raises(InputError, match="shares no item"):
        scan(frame, detector=check, trusted=earlier[1:2])


def test_ways_to_name_a_detector(frame, by_name, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_detector.py").write_text(
        "from shillscan.detectors.pca import Pca\ndef make(): return Pca(share=0.25)"
    )
    for detector in ("own_detector:make", Pca(share=0.25)):
        assert len(flagged(scan(frame, detector=detector).accounts)) == 30
    for detector, key, value, count in ((Pca, "share", "0.5", 60), (by_name, "word", "anist", 8)):
        result = scan(frame, detector=detector, settings={f"detector.{key}": value})
        assert len(flagged(result.accounts)) == count


def returning(scores, flag=False):
    return lambda case: Detection(Verdicts(scores, np.full(len(scores), flag), {}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": "nope"}, "Unknown detector"),
        ({"detector": "absent_module:f"}, "Can't load"),
        ({"detector": "math:pi"}, "must be a function"),
        ({"detector": ".:"}, "Can't load"),
        ({"detector": lambda case: [1]}, "returned a list"),
        ({"detector": returning(np.zeros(3))}, "120 account scores"),
        ({"detector": returning(np.full(120, np.nan))}, "finite"),
        ({"detector": returning(np.zeros(120), True)}, "without a reason"),
        ({"detector": "fap"}, "needs known fakes"),
        ({"false_alarms": 0.01}, "no false-alarm budget"),
        ({"detector": "xgb-sad", "false_alarms": 5}, "can't be 5"),
        ({"settings": {"model.loss": "bce"}}, "Unknown setting"),
        ({"since": "01/02/2024"}, "Write it as"),
        ({"since": "2030-01-01"}, "the log ends at 2024-04-01"),
        ({"since": "2024-01-01", "time_col": "none"}, "needs times"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(options, message, frame, tmp_path):
    with pytest.raises(InputError, match=message):
        scan(frame, **{"detector": "pca", "out": tmp_path / "out", **options})
    assert not list(tmp_path.iterdir())


def test_the_output_folder_keeps_hostile_ids_as_text(frame, by_name, tmp_path):
    frame = frame.replace({"bot1": "=bot()", "new": "<script>x</script>"})
    result = scan(frame, detector=by_name, out=tmp_path)
    page = result.report.read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert page.index("flags 20 of 120") < page.index("Campaigns") < page.index("Read 533 rows")
    assert "'=bot()" in set(pd.read_csv(tmp_path / "accounts.csv")["user"])
    assert "=bot()" in set(pd.read_parquet(tmp_path / "accounts.parquet")["user"])
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["flagged_accounts"], record["fingerprint"]) == (20, result.log.fingerprint())


def test_no_flags_promise_nothing(frame, tmp_path):
    bare = frame[["user", "item"]]
    result = scan(bare, detector=returning(np.zeros(120)), out=tmp_path)
    assert "doesn't prove" in result.finding[0]
    assert pd.read_csv(tmp_path / "campaigns.csv").empty
