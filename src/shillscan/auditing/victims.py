"""Each model under each defence, with its schedule settled."""

import json
from collections.abc import Mapping, Sequence
from functools import partial

from shillscan.auditing.holdout import Holdout
from shillscan.auditing.trials import Trial
from shillscan.defences import Defence
from shillscan.defences.refit import Ground
from shillscan.errors import InputError
from shillscan.models import Recommender
from shillscan.models.own.model import OwnModel
from shillscan.runs.foreign import files_read, foreign_code_version, state_of
from shillscan.runs.keys import is_ours
from shillscan.runs.parallel import run_tasks
from shillscan.runs.progress import stage
from shillscan.runs.runner import Runner, run_batch
from shillscan.runs.steps import Failure, Result
from shillscan.runs.store import Values
from shillscan.settings import Settings


def harden_all(
    models: Mapping[str, Recommender], defences: Mapping[str, Defence]
) -> dict[tuple[str, str], Recommender]:
    """By the names of model and defence."""
    hardened = {}
    for name, model in models.items():
        for defence_name, defence in defences.items():
            try:
                hardened[name, defence_name] = defence.harden(model)
            except InputError as error:
                raise InputError(f"{name} can't use the defence {defence_name}: {error}.") from None
    return hardened


def settle(label: str, model: Recommender, data: Holdout, seed: int, runner: Runner) -> Recommender:
    """The model with its open settings chosen on validation data, or as an earlier run chose."""

    def search() -> Recommender:
        with stage(f"Settling {label} on validation data"):
            return model.settle(data.settle_train, data.valid, seed, runner.jobs)

    def settings() -> Values:
        return {"settings": json.dumps(dict(search()))}  # type: ignore[call-overload]

    if not (isinstance(model, Settings) and is_ours(model)):
        return model if isinstance(model, OwnModel) else search()
    found = runner.remember(("settle", model, data.settle_train, data.valid, seed), settings)
    return model.model_copy(update=json.loads(str(found["settings"])))


def recognise(trial: Trial, ground: Ground, runner: Runner) -> None:
    """Let a user's model or defence resume, if all that can be seen of it is as before.

    That is its code, its state, the files that it reads and the result of one clean fit, which
    every run makes afresh on this machine.
    """
    victim, keys = trial.victim, runner.keys
    strangers = [part for part in (victim.model, victim.defence) if not keys.is_lasting(part)]
    if not strangers or runner.store.path is None or (state := state_of(strangers)) is None:
        return
    with stage("Trying your own code"), files_read() as files:
        [[values]] = run_tasks(None, partial(_fit, ground), [trial], runner.jobs)
    if isinstance(values, Failure):
        return
    measured = {name: values[name] for name in values if name not in ("seconds", "warnings")}
    for place, part in enumerate(strangers):
        keys.declare(part, keys.of(place, foreign_code_version(), state, files, measured))
    runner.remember((ground, trial), lambda: values)
    runner.computed += 1


def _fit(ground: Ground, trial: Trial, threads: int) -> Sequence[Result]:
    return run_batch([trial], ground, threads)
