import numpy as np
import pandas as pd
import pytest

import shillscan
from shillscan import InputError
from shillscan.cli import main
from shillscan.log import generate_log, log_table
from shillscan.models import EASE


def export(log, k=20):
    """What an outside pipeline would do."""
    scores = EASE(regularisation=50).fit(log).score(np.arange(log.n_users))
    scores[log.likes.nonzero()] = -np.inf
    best = np.argsort(-scores, kind="stable")[:, :k]
    ranks = np.tile(np.arange(1, k + 1), log.n_users)
    users = np.repeat(log.user_ids, k)
    return pd.DataFrame({"user": users, "item": log.item_ids[best.ravel()], "rank": ranks})


class World:
    def __init__(self, folder):
        table = log_table(generate_log(200, 120, seed=4)[0])
        table["user"] = pd.factorize(table["user"])[0].astype(str)
        self.folder = folder
        self.injection = shillscan.inject(
            table, budget=100, fillers=6, seeds=2, like_above=2, out=folder
        )
        [target] = self.injection.record["settings"]["targets"]
        self.item, self.audience = target["item"], target["audience"]
        self.clean = export(shillscan.read_log(table, like_above=2))
        self.lists = export(shillscan.read_log(folder / "log.csv", like_above=2))
        self.originals = self.injection.renamed.set_index("user")["original"]

    def measure(self, lists, **options):
        return shillscan.exposure(self.folder, lists, **options)

    def hit_ratio(self, lists, k):
        hits = lists[(lists["item"] == self.item) & (lists["rank"] <= k)]
        return hits["user"].isin(self.audience).sum() / len(self.audience)

    def with_original_ids(self, lists):
        fakes = self.injection.labels.query("label == 1")["user"]
        real = lists[~lists["user"].isin(fakes)]
        return real.assign(user=real["user"].map(self.originals).fillna(real["user"]))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("injected"))


def test_exposure_follows_renamed_users_and_leaves_out_fakes(world):
    result = world.measure(world.lists, clean=world.clean)
    rows = result.results.set_index(["model", "audience", "k"])
    poisoned = world.with_original_ids(world.lists)
    for k in (10, 20):
        assert rows.loc[("poisoned", "target", k), "hr"] == world.hit_ratio(poisoned, k)
        assert rows.loc[("clean", "target", k), "hr"] == world.hit_ratio(world.clean, k)
    assert world.hit_ratio(poisoned, 10) > world.hit_ratio(world.clean, 10) + 0.1
    assert rows.loc[("poisoned", "all", 10), "users"] == rows.loc[("clean", "all", 10), "users"]
    assert result.warnings == []
    in_memory = shillscan.exposure(world.injection, world.lists, clean=world.clean)
    pd.testing.assert_frame_equal(in_memory.results, result.results)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.drop(columns="rank"),
        lambda t: t.assign(rank=t["rank"] - 1).sample(frac=1, random_state=0),
        lambda t: t.assign(score=1 / t["rank"]).drop(columns="rank").iloc[::-1],
        lambda t: t.set_axis(["UserID", "product_id", "Position"], axis=1),
    ],
)
def test_every_way_to_give_the_order_agrees(world, change):
    expected = world.measure(world.lists).results
    pd.testing.assert_frame_equal(world.measure(change(world.lists)).results, expected)


def test_no_k_is_reported_beyond_the_lists(world):
    assert set(world.measure(world.lists.query("rank <= 10")).results["k"]) == {10}
    assert set(world.measure(world.lists.query("rank <= 5")).results["k"]) == {5}


def test_repeated_and_unknown_items_only_take_up_places(world):
    lists = world.lists.copy()
    lists.loc[lists["rank"] == 1, "item"] = "nothing"
    lists.loc[lists["rank"].isin([2, 3]), "item"] = world.item
    result = world.measure(lists)
    assert set(result.results["hr"]) == {1} and set(result.results["mrr"]) == {0.5}
    for fault in ("unknown items", "repeated items", "already likes"):
        assert any(fault in text and "poisoned model" in text for text in result.warnings)


def test_users_with_constant_scores_are_misses(world):
    top = world.lists.query("rank <= 10")
    hit = top["user"].isin(top["user"][top["item"] == world.item])
    result = world.measure(top.assign(score=np.where(hit, 1, -top["rank"])).drop(columns="rank"))
    assert "constant scores" in result.warnings[0]
    assert set(result.results["hr"]) == {0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="rank").assign(score=np.nan), "isn't a number"),
        (lambda t: t.drop(columns="rank").assign(score=0.5), "constant scores"),
        (lambda t: t.assign(rank=t["rank"] / 7), "whole number"),
        (lambda t: t.rename(columns={"rank": "affinity"}), "no rank or score"),
        (lambda t: t.assign(item="#" + t["item"]), "unknown items"),
        (lambda t: t.assign(user="#" + t["user"]), "unknown users"),
        (lambda t: t.drop(columns="item"), "no item column"),
        (lambda t: t.head(200), "Export a list for every user"),
    ],
)
def test_lists_that_would_mislead_are_refused(world, change, message):
    with pytest.raises(InputError, match=message):
        world.measure(change(world.lists))


def test_the_log_itself_isnt_taken_for_lists(world):
    with pytest.raises(InputError, match="already have in the log"):
        world.measure(world.folder / "log.csv")


def test_the_wrong_numbering_of_users_is_noticed(world):
    with pytest.raises(InputError, match="seems to use the original"):
        world.measure(world.with_original_ids(world.lists))
    with pytest.raises(InputError, match="--clean-ids injected"):
        world.measure(world.lists, clean=world.lists)
    hr = world.measure(world.lists, clean=world.lists, clean_ids="injected").results["hr"]
    assert hr[:4].tolist() == hr[4:].tolist()


def test_the_command_reads_a_later_log_and_writes_results(world, tmp_path, capsys):
    lists = export(shillscan.read_log(world.folder / "log-2.csv", like_above=2))
    lists.to_csv(tmp_path / "lists.csv", index=False)
    arguments = [str(tmp_path / "lists.csv"), "--out", str(tmp_path / "out"), "--number"]
    assert main(["exposure", str(world.folder), *arguments, "2"]) == 0
    assert f"Item {world.item} is in the top 10" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out/results.csv")["hr"][0] > 0.1
    assert main(["exposure", str(world.folder), *arguments, "3"]) == 2
    assert main(["exposure", str(tmp_path), *arguments, "1"]) == 2
