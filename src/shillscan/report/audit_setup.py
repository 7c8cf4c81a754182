"""What an audit assumed and trained on, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from shillscan.report.audit_facts import Facts
from shillscan.report.words import count, listed, percent

_TIMINGS = {
    "borrowed": "Each fake reuses the times of a real account, so its pace looks normal.",
    "burst": "Each fake acts in one burst, its rows seconds apart.",
}
_SAMPLERS = {
    "users": "draws every user equally often (sampler users), so a short fake profile has as much "
    "say as a long history",
    "interactions": "draws users in proportion to their likes (sampler interactions), so a short "
    "fake profile has little say",
}


def assumptions(facts: Facts) -> dict[str, str]:
    """By topic."""
    targets = facts.settings["targets"]
    audiences = {
        f"Audience of item {target['item']}": (
            f"{count(len(target['audience']), 'user')} {target['audience_rule']}. The item has "
            f"{count(target['likes'], 'like')} to train on."
        )
        for target in targets
    }
    if not facts.attacked:
        return audiences
    viewed = max(target["viewed_users"] for target in targets)
    accounts = facts.record["data"]["accounts"]
    fillers = count(max(target["fillers"] for target in targets), "other item")
    return {
        "Goal": f"To get the item {'into' if facts.push else 'out of'} its audience's top "
        f"{facts.k} by adding accounts before the model is trained. No real account is changed.",
        "View": f"The training histories of {viewed:,} of the {count(accounts, 'account')} "
        f"({percent(viewed / accounts)}), the audience among them, and no held-out row.",
        **audiences,
        "Fillers": f"A fake rates the item and at most {fillers}.",
        "Timing": f"{_TIMINGS[facts.settings['timing']]} This matters only if the log has times.",
        **_adaptation(facts),
    }


def _adaptation(facts: Facts) -> dict[str, str]:
    settings, guarded, known = facts.settings, facts.defences != ["none"], {}
    if settings["worst_case"]:
        known["Model"] = (
            f"The search (effort {settings['effort']}) knows the model's family and settings, and "
            "tries campaigns on a surrogate fitted to its view. The best few may meet the real "
            "model, on other seeds than the reported ones."
        )
    if settings["worst_case"] and guarded:
        known["Defence"] = (
            "The search knows the defence, sees which rows it keeps and how it weighs them, and "
            "adapts to it."
        )
    if settings["attacks"]:
        known["Named attacks"] = (
            f"{listed(settings['attacks'])} ran as configured, without adapting to the model"
            f"{' or the defence' * guarded}."
        )
    return known


def trained_models(facts: Facts) -> dict[str, str]:
    """Each model's settings as settled, and what each defence changes in them."""
    settings, described = facts.settings, {}
    for model, own in settings["models"].items():
        described[model] = _described(own)
        for defence in facts.defences:
            name = f"{model} with {defence}"
            if (changed := settings["defended_models"].get(name)) is None:
                continue
            if isinstance(own, Mapping) and isinstance(changed, Mapping):
                changes = {key: value for key, value in changed.items() if value != own.get(key)}
                described[name] = _described(changes, f"As {model}, but with ")
            else:
                described[name] = _described(changed)
    for defence, own in settings["defences"].items():
        if own and isinstance(own, Mapping):
            described[f"The defence {defence}"] = _described(own)
    return described


def _described(settings: Any, lead: str = "") -> str:
    if not isinstance(settings, Mapping):
        return f"An object of the class {settings}."
    parts = [
        f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}"
        for key, value in settings.items()
        if value is not None
    ]
    own = settings.get("sampler")
    sampler = f" Training {_SAMPLERS[own]}." if isinstance(own, str) and own in _SAMPLERS else ""
    return f"{lead}{', '.join(parts)}.{sampler}" if parts else "Its own defaults."


def held_out(facts: Facts) -> Iterator[str]:
    data, settings = facts.record["data"], facts.settings
    if settings["core"]:
        yield f"The log was cut to its {settings['core']}-core."
    chosen = "drawn at random" if settings["split"] == "random" else "chosen by time"
    source = f"from {data['test']['path'] or 'the test table'}" if "test" in data else chosen
    yield (
        f"Models train on {count(data['train_likes'], 'like')}. Quality is measured on "
        f"{count(data['test_likes'], 'held-out like')}, {source}."
    )
