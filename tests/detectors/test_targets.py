import numpy as np
import pytest

from shillscan.detectors.targets import Deeds, TargetTest


def groups(log, suspects, known=None):
    return TargetTest(Deeds(log), suspects).groups(known)


@pytest.mark.parametrize("goal", ["push", "nuke"])
@pytest.mark.parametrize("name", ["random", "bandwagon", "copy"])
def test_the_target_is_named_and_neither_fillers_nor_camouflage_are(name, goal, attack):
    hidden, target = attack(name=name, goal=goal, count=20)
    [group] = groups(hidden.log, hidden.is_fake)
    assert [(t.item, t.act.goal, t.suspects) for t in group.targets] == [(target, goal, 20)]
    assert hidden.is_fake[group.accounts].all()


def test_suspects_chosen_by_chance_or_by_activity_share_no_target(genuine_log):
    lengths = np.bincount(genuine_log.users)
    by_chance = [np.random.default_rng(seed).random(400) < 0.1 for seed in range(10)]
    extremes = [lengths > np.quantile(lengths, 0.9), lengths < np.quantile(lengths, 0.1)]
    for suspects in (*by_chance, *extremes, lengths < 0, lengths > 0):
        assert groups(genuine_log, suspects) == []


def test_campaigns_are_told_apart_and_keep_all_their_targets(log_of):
    rows = [(f"real{n}", f"hit{n % 3}", 5) for n in range(200)]
    rows += [(f"a{n}", item, 5) for n in range(12) for item in ("p", "q", "hit0")]
    rows += [(f"b{n}", "r", 4 + n % 2) for n in range(8)]
    log = log_of(rows)
    suspects = np.array([not user.startswith("real") for user in log.user_ids])

    def summary(found):
        return [(len(g.accounts), {log.item_ids[t.item] for t in g.targets}) for g in found]

    assert summary(groups(log, suspects)) == [(12, {"p", "q"}), (8, {"r"})]
    assert summary(groups(log, suspects, log.item_ids == "hit0")) == [(12, {"hit0"})]
