"""PyTorch as an extra, devices, and the user's own attack."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import shillscan
from shillscan.attacks import ATTACKS, make_fakes
from shillscan.attacks.neural.attackers import Climber, Learned
from shillscan.errors import InputError
from shillscan.seeds import generator

LEARNED = [name for name, attack in ATTACKS.items() if issubclass(attack, Learned)]

OWN_ATTACK = """
import numpy as np
from shillscan.attacks import Profile

class Favourites:
    def __init__(self, length=5):
        self.length = int(length)

    def propose(self, brief, anchors, rng):
        liked = brief.view.likes[brief.audience].sum(axis=0)
        return [Profile(np.argsort(-liked)[: self.length], np.full(self.length, 99))] * 50
"""


def test_listing_the_attacks_does_not_load_torch():
    code = "import sys, shillscan.attacks; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", LEARNED)
def test_without_torch_the_install_command_is_given(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install "\.\[neural\]"'):
        ATTACKS[name].parse({})


@pytest.mark.parametrize("name", LEARNED)
def test_without_a_gpu_the_cause_is_given(name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="cuda can't be used: PyTorch"):
        ATTACKS[name].parse({"device": "cuda"})


@pytest.mark.parametrize("name", LEARNED)
@pytest.mark.parametrize("anchored", [True, False])
def test_every_tensor_is_made_on_the_chosen_device(name, anchored, quick, brief):
    """A tensor that isn't told its device lands on "meta", and can't be mixed with the rest."""
    wide = {"candidates": "catalogue"} if issubclass(ATTACKS[name], Climber) else {}
    attack, brief = quick(name, **{} if anchored else wide), replace(brief, anchored=anchored)
    expected = make_fakes(attack, brief, brief.audience, generator(0))
    with torch.device("meta"):
        found = make_fakes(attack, brief, brief.audience, generator(0))
    assert found.items.tolist() == expected.items.tolist()
    assert found.ratings.tolist() == expected.ratings.tolist()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", LEARNED)
def test_a_gpu_makes_fakes_like_the_cpus(name, quick, brief):
    on_cpu, on_gpu = (
        make_fakes(quick(name, device=device), brief, brief.audience.repeat(4), generator(0))
        for device in ("cpu", "cuda")
    )
    assert on_gpu.liked.sum() == pytest.approx(on_cpu.liked.sum(), rel=0.2)


@pytest.mark.parametrize("name", LEARNED)
def test_torchs_own_settings_are_left_alone(name, quick, brief):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        make_fakes(quick(name), brief, brief.audience, generator(0))
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == threads


def test_an_own_attack_gets_its_settings_and_is_held_to_the_limits(
    small_world, tmp_path, monkeypatch
):
    (tmp_path / "own_attack.py").write_text(OWN_ATTACK)
    monkeypatch.syspath_prepend(tmp_path)
    for length, expected in ((2, 3), (20, 7)):
        result = shillscan.inject(
            small_world[0],
            attack="own_attack:Favourites",
            settings={"attack.length": length},
            budget=4,
            fillers=6,
        )
        fakes = result.log.merge(result.labels.query("label == 1"))
        assert fakes.groupby("user").size().tolist() == [expected] * 4
        assert set(fakes.rating) == {5}
