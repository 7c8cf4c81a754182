"""Each model under each defence, with its schedule settled."""

import json
import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from shillscan.auditing.holdout import Holdout
from shillscan.auditing.trials import Trial
from shillscan.defences import Defence, NoDefence
from shillscan.defences.refit import Ground, Victim
from shillscan.errors import InputError
from shillscan.models import Recommender
from shillscan.models.own.model import OwnModel
from shillscan.runs.keys import foreign_code_version
from shillscan.runs.progress import stage
from shillscan.runs.runner import Runner
from shillscan.runs.steps import Failure, ask
from shillscan.runs.store import Values
from shillscan.settings import Settings


def harden_all(
    models: Mapping[str, Recommender], defences: Mapping[str, Defence]
) -> dict[tuple[str, str], Recommender]:
    """By the names of model and defence. Refuses a pair that can't work, before any training."""
    hardened = {}
    for name, model in models.items():
        for defence_name, defence in defences.items():
            try:
                hardened[name, defence_name] = defence.harden(model)
            except InputError as error:
                raise InputError(f"{name} can't use the defence {defence_name}: {error}.") from None
    return hardened


def _is_ours(model: Recommender) -> bool:
    return isinstance(model, Settings) and type(model).__module__.startswith("shillscan.")


def settle(label: str, model: Recommender, data: Holdout, seed: int, runner: Runner) -> Recommender:
    """A defence may slow training down, so each hardened model is settled for itself."""

    def search() -> Recommender:
        with stage(f"Settling {label} on validation data"):
            return model.settle(data.settle_train, data.valid, seed, runner.jobs)

    def settings() -> Values:
        return {"settings": json.dumps(dict(search()))}  # type: ignore[call-overload]

    if not (isinstance(model, Settings) and _is_ours(model)):
        return model if isinstance(model, OwnModel) else search()
    found = runner.remember(("settle", model, data.settle_train, data.valid, seed), settings)
    return model.model_copy(update=json.loads(str(found["settings"])))


def recognise(trial: Trial, ground: Ground, runner: Runner) -> None:
    """Let a user's model resume, if its code, its state and its first clean fit are all as before.

    The fit shows changes that code can't, such as those in a settings file.
    """
    model = trial.victim.model
    if _is_ours(model) or runner.store.path is None or runner.keys.is_declared(model):
        return
    state = None
    # Pickled only to be hashed. What can't be is never taken for an earlier run's model.
    with suppress(Exception):
        parts = [getattr(model, name, model) for name in ("factory", "given_settings")]
        state = pickle.dumps(parts)
    if state is None:
        return
    trial = replace(trial, victim=Victim(model, NoDefence(), trial.victim.timing))
    [values] = runner.run("Trying the model", ask([trial]), ground)
    if not isinstance(values, Failure):
        measured = {
            name: value for name, value in values.items() if name not in ("seconds", "warnings")
        }
        runner.keys.declare(model, runner.keys.of(foreign_code_version(), state, measured))
        runner.remember((ground, trial), lambda: values)
