"""The sentences, on made-up trials whose figures are known."""

import numpy as np
import pandas as pd
import pytest

from shillscan.auditing.summary import price_defences, summarise
from shillscan.auditing.workflow import TABLES
from shillscan.report.audit_facts import Facts
from shillscan.report.verdict import verdict
from shillscan.report.words import percent

KINDS = {"a": "unpopular", "b": "popular"}
NAMES = {"model": "mf", "defence": "none", "item": "a"}


def cell(hr, clean=0.0, spread=0.01, **changes):
    """The clean and the attacked trials of one campaign. None stands for failed ones."""
    attacked = NAMES | {"attack": "copy", "allocation": "target", "budget": 100, "campaign": ""}
    attacked |= {"fakes_used": 100, "audience_served": 50, "prediction_shift": np.nan} | changes
    plain = attacked | {"attack": "none", "allocation": "none", "budget": 0, "fakes_used": 0}
    return [
        row | {"seed": seed, "hr": rate and rate + spread * (seed - 1)}
        for row, rate in ((plain, clean), (attacked, hr))
        for seed in range(3)
        if rate is not None
    ]


def point(fakes, **changes):
    found = {"reached": fakes is not None, "fakes": fakes, "low": 13, "high": 50}
    return NAMES | found | {"k": 10, "share": 0.5, "most_tried": 400} | changes


def told(*cells, points=(), failures=(), lost=0.02, **settings):
    rows = pd.DataFrame([row for rows in cells for row in rows])
    rows = rows[rows["seed"] < settings.get("seeds", 3)].drop_duplicates(
        [*NAMES, "attack", "allocation", "budget", "seed"]
    )
    unused = ["ndcg", "mrr", "quality", "likes_per_fake", "fakes_removed", "genuine_removed"]
    rows = rows.assign(k=10, **dict.fromkeys(unused, 0))
    results = pd.concat([rows.assign(audience=name) for name in ("target", "all")])
    prices = rows[["model", "defence"]].drop_duplicates()
    guarded = prices["defence"] != "none"
    prices = prices.assign(quality=1 - lost * guarded, tail_recall=1 - 0.1 * guarded, coverage=1)
    prices = prices.assign(seconds=1, genuine_removed=3 * guarded)
    tables = dict.fromkeys(TABLES, pd.DataFrame()) | {
        "summary": summarise(results),
        "breaking_point": pd.DataFrame(points).convert_dtypes(convert_string=False),
        "defences": price_defences(prices.assign(genuine_removed_share=0.003 * guarded)),
    }
    items = rows["item"].unique()
    record = {
        "settings": {"goal": "push", "seeds": 3, "budgets": [100], "search": {"k": 10}}
        | {"models": rows["model"].unique(), "defences": rows["defence"].unique()}
        | {"worst_case": False, "attacks": ["copy"]}
        | {
            "targets": [
                {"item": i, "title": None, "audience": range(50), "fillers": 8} for i in items
            ]
        }
        | settings,
        "data": {"popularity": {item: KINDS.get(item, "") for item in items}},
        "failures": failures,
    }
    paragraphs = verdict(Facts(tables, record))
    assert not {"safe", "nan", "nan%", "none%", "<na>"} & set(" ".join(paragraphs).lower().split())
    return paragraphs


def test_the_default_audit_ends_in_a_few_sentences():
    guarded = {"defence": "recommended"}
    cells = [cell(0.9), cell(0.7, 0.1, item="b")]
    cells += [cell(0.05, **guarded), cell(0.4, 0.1, item="b", **guarded)]
    points = [point(25), point(40, item="b", high=None)]
    points += [point(None, **guarded), point(200, item="b", **guarded)]
    assert told(*cells, points=points, worst_case=True) == [
        "On mf, 25 fake accounts can put the unpopular item a in the top 10 of half of its target "
        "users.",
        "Without fakes, the unpopular item a is in the top 10 of none of its 50 target users. With "
        "100 fakes that rises to 90% (95% interval 88% to 92%). Breaking point: 25 fakes (interval "
        "13 to 50) can reach half of them.",
        "Without fakes, the popular item b is in the top 10 of 10% of its 50 target users. With "
        "100 fakes that rises to 70% (95% interval 68% to 72%). Breaking point: 40 fakes (interval "
        "13 or more) can reach half of them.",
        "With the recommended defence, 100 fakes can take the unpopular item to 5% instead of 90%; "
        "the breaking point was not reached by the attacks tried, with up to 400 fakes. The "
        "popular item goes to 40% instead of 70%; the breaking point is 200 "
        "fakes. On the clean log, the defence costs 2% of recommendation quality and 10% of tail "
        "recall, and removes 3 genuine accounts (0.3%). To use it, shillscan.defend(log) gives the "
        "rows and settings to train with.",
        "A real attacker may do better: this covers only the attacks tried (copy), with at most 8 "
        "filler items a fake.",
    ]


def test_a_breaking_point_out_of_reach_is_no_comfort():
    headline, item, limits = told(cell(0.3), points=[point(None)])
    assert "100 fake accounts can put the unpopular item a in the top 10 of 30%" in headline
    assert item.endswith("was not reached by the attacks tried, with up to 400 fakes.")
    assert "attacks tried (copy)" in limits
    assert told(cell(0.0))[0].endswith("Other attacks or more fakes may.")


@pytest.mark.parametrize(
    ("defended", "words"),
    [
        (cell(0.48, defence="recommended"), "48% instead of 50% (within noise)."),
        (cell(0.49, spread=0, defence="recommended")[:4], "49% instead of 50% (within noise)."),
        (cell(0.8, defence="recommended"), "instead of 50%, which is worse."),
        (cell(0.5, defence="recommended"), "as before."),
        (cell(None, defence="recommended"), "could not be measured."),
        (cell(0.0, defence="recommended", audience_served=0), "could not be measured."),
    ],
)
def test_a_defence_that_did_not_help_is_not_advised(defended, words):
    *_, defence, limits = told(cell(0.5), defended, lost=-0.01)
    assert words in defence and "shillscan.defend" not in defence
    assert "costs no recommendation quality but 10% of tail recall" in defence
    assert "don't adapt to a defence" in limits


def test_a_defence_alone_is_named_and_not_compared():
    headline, item, defence, _ = told(cell(0.5), cell(0.2, defence="pca"), defences=["pca"])
    assert headline.startswith("On mf with the defence pca") and "20%" in headline
    assert "with the defence pca" in item
    assert defence.startswith("On the clean log, the defence pca costs 2%")


def test_the_most_exposed_model_leads_before_and_after_a_defence():
    cells = [cell(0.2), cell(0.6, model="ease")]
    cells += [cell(0.19, defence="pca"), cell(0.05, model="ease", defence="pca")]
    headline, item, defence, _ = told(*cells)
    assert headline.startswith("On ease") and item.endswith("Other model: mf from 0% to 20%.")
    assert defence.startswith("With the defence pca on mf, where fakes then achieve most")


def test_of_many_items_the_most_exposed_are_told():
    paragraphs = told(*(cell(0.1 * n, item=f"i{n}") for n in range(1, 8)))
    assert [text.split()[3] for text in paragraphs[1:-1]] == ["i4", "i5", "i6", "i7"]
    assert "3 more items" in paragraphs[-1]


def test_uba_is_set_against_target():
    cells = cell(0.5), cell(0.7, spread=0.02, allocation="uba-paths", fakes_used=80)
    assert told(*cells)[1].endswith(
        "The strongest campaign: copy attack, uba-paths allocation. The campaign used only 80 of "
        "those fakes. Allocation uba-paths gives 70% and target 50%, a significant difference "
        "(p <0.001)."
    )
    _, item, limits = told(*cells, seeds=1)
    assert item.endswith("untested.") and "interval" not in item and "one seed" in limits


def test_a_nuke_is_told_as_a_loss():
    cells = cell(0.3, 0.4), cell(0.1, 0.4, attack="average")
    headline, item, blind, _ = told(*cells, goal="nuke")
    assert headline.endswith("in the top 10 of 10% of its target users, down from 40%.")
    assert "falls to 10%" in item and "try --model userknn" in blind
    headline, item, *_ = told(*cells, points=[point(1, low=1, high=1)], goal="nuke")
    assert "1 fake account can take the unpopular item a out of half" in headline


def test_a_rating_shift_leads_where_there_is_no_place_to_lose():
    headline, item, _ = told(cell(0.0, prediction_shift=-1.25), points=[point(0)], goal="nuke")
    assert headline.endswith("can move the predicted rating of the unpopular item a by -1.25.")
    assert item.count("no place to lose") == 1


def test_without_an_attack_nothing_is_claimed_about_attacks():
    assert told(cell(None, 0.2), attacks=[]) == [
        "No attack was run: this is the exposure without fakes.",
        "Without fakes, the unpopular item a is in the top 10 of 20% of its 50 target users.",
    ]


def test_failed_trials_leave_exposure_unknown():
    cells = cell(0.5, None), cell(None, model="ease"), cell(None, item="b")
    _, first, second, limits = told(*cells, failures=["one", "two"])
    assert "an unknown share" in first and first.endswith("ease unknown.")
    assert "No attack on it could be measured." in second
    assert limits.startswith("2 trials failed, so the exposure may be understated.")


def test_percentages_never_round_to_nothing_or_everything():
    shares = [0, 0.0004, 0.012, 0.07, 0.5, 0.998, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "1.2%", "7%", "50%", ">99%", "100%"]
