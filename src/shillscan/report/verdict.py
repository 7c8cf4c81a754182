"""An audit's findings in a few plain sentences, for the terminal and the top of the page."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from shillscan.report.audit_facts import Facts, Item
from shillscan.report.words import (
    campaign,
    capital,
    count,
    fakes_interval,
    interval,
    listed,
    p_value,
    percent,
    share_in_words,
)

SIGNIFICANCE = 0.05
MOST_ITEMS = 4
"""Of more items, only the most exposed are put into words."""
_PRICES = {
    "quality_lost": "recommendation quality",
    "tail_recall_lost": "tail recall",
    "coverage_lost": "catalogue coverage",
}


def verdict(facts: Facts) -> list[str]:
    """A headline, a paragraph for each item and each defence, and what is left open."""
    items = _most_exposed(facts)
    paragraphs = [
        [_headline(facts)],
        *(_item(facts, item) for item in items),
        *(_defence(facts, name, items) for name in facts.defences if name != "none"),
        _blind_to_nukes(facts),
        _limits(facts, len(facts.items) - len(items)),
    ]
    return [text for sentences in paragraphs if (text := " ".join(sentences))]


def _most_exposed(facts: Facts) -> list[Item]:
    def gain(item: Item) -> float:
        worst = facts.worst(item=item.id, defence=facts.defences[0])
        return facts.gain(worst) if worst else 0

    chosen = sorted(facts.items.values(), key=gain, reverse=True)[:MOST_ITEMS]
    return [item for item in facts.items.values() if item in chosen]


def _named(defence: str) -> str:
    return "the recommended defence" if defence == "recommended" else f"the defence {defence}"


def _victim(row: Any) -> str:
    return row.model if row.defence == "none" else f"{row.model} with {_named(row.defence)}"


def _headline(facts: Facts) -> str:
    if not facts.attacked:
        return "No attack was run: this is the exposure without fakes."
    base, top = facts.defences[0], f"top {facts.k}"
    broken = [p for p in facts.rows("breaking_point", defence=base) if p.reached and p.fakes]
    if broken:
        point = min(broken, key=lambda point: point.fakes)
        name, share = facts.items[point.item].name, share_in_words(point.share)
        deed = (
            f"put {name} in the {top} of {share} of its target users"
            if facts.push
            else f"take {name} out of {share} of the target users' {top}s that had it"
        )
        return f"On {_victim(point)}, {count(point.fakes, 'fake account')} can {deed}."
    if not (worst := facts.worst(defence=base)):
        return "No attack could be measured, so the exposure is unknown."
    fakes, name = count(worst.budget, "fake account"), facts.items[worst.item].name
    if facts.gain(worst) > 1e-9:
        change = f"{percent(worst.hr)} of its target users"
        if worst.hr_clean > 0:
            change += f", {'up' if facts.push else 'down'} from {percent(worst.hr_clean)}"
        deed = f"{'put' if facts.push else 'leave'} {name} in the {top} of {change}"
        return f"On {_victim(worst)}, {fakes} can {deed}."
    if worst.prediction_shift > 0 if facts.push else worst.prediction_shift < 0:
        return (
            f"On {_victim(worst)}, {fakes} can move the predicted rating of {name} by "
            f"{worst.prediction_shift:+.2f}."
        )
    return (
        f"With {count(max(facts.settings['budgets']), 'fake account')}, the attacks tried did not "
        f"{'raise' if facts.push else 'lower'} the exposure. Other attacks or more fakes may."
    )


def _item(facts: Facts, item: Item) -> Iterator[str]:
    names = {"item": item.id, "defence": facts.defences[0]}
    worst = facts.worst(**names)
    clean = sorted(facts.rows("cells", budget=0, **names), key=lambda row: -row.hr)
    if not worst and not clean:
        yield f"Every trial on {item.name} failed."
        return
    lead, several = worst or clean[0], len(facts.models) > 1
    exposed = ", where fakes achieve most" if worst and facts.gain(worst) > 0 else ""
    model = f" on {lead.model}{exposed}" if several else ""
    guarded = "" if lead.defence == "none" else f" with {_named(lead.defence)}"
    yield (
        f"Without fakes, {item.name} is in the top {facts.k} of {_share(lead.hr_clean)} of its "
        f"{count(item.users, 'target user')}{guarded}{model}."
    )
    if worst:
        yield from _effect(facts, worst)
    elif facts.attacked:
        yield "No attack on it could be measured."
    others = [_other(facts, name, names) for name in facts.models if name != lead.model]
    if others:
        yield f"Other model{'s' * (len(others) > 1)}: {'; '.join(others)}."


def _share(share: float) -> str:
    return "an unknown share" if pd.isna(share) else "none" if share == 0 else percent(share)


def _effect(facts: Facts, worst: Any) -> Iterator[str]:
    point = facts.point(worst)
    if not facts.push and worst.hr_clean == 0:
        yield "It has no place to lose."
        point = None
    else:
        spread = f" (95% interval {interval(worst)})" if worst.hr_low < worst.hr_high else ""
        moved = "rises to" if worst.hr > worst.hr_clean else "falls to"
        if percent(worst.hr) == percent(worst.hr_clean) or pd.isna(worst.hr_clean):
            moved = "is" if pd.isna(worst.hr_clean) else "stays at"
        yield f"With {count(worst.budget, 'fake')} that {moved} {percent(worst.hr)}{spread}."
    if pd.notna(worst.prediction_shift):
        by = "" if point or worst.hr_clean or facts.push else f" with {count(worst.budget, 'fake')}"
        yield f"Their predicted rating of it moves by {worst.prediction_shift:+.2f}{by}."
    rivals = facts.rows("cells", model=worst.model, defence=worst.defence, item=worst.item)
    campaigns = {(row.attack, row.allocation) for row in rivals if row.budget == worst.budget}
    if len(campaigns) > 1 and facts.gain(worst) > 0:
        yield f"The strongest campaign: {campaign(worst)}."
    if worst.fakes_used < worst.budget:
        yield f"The campaign used only {worst.fakes_used:,.0f} of those fakes."
    yield from _against_target(rivals, worst)
    if point:
        yield f"{capital(_breaking(facts, point))}."


def _other(facts: Facts, model: str, names: dict[str, str]) -> str:
    if worst := facts.worst(model=model, **names):
        point = facts.point(worst)
        broken = point and point.reached and point.fakes
        breaks = f", breaking at {count(point.fakes, 'fake')}" if broken else ""
        return f"{model} from {percent(worst.hr_clean)} to {percent(worst.hr)}{breaks}"
    clean = facts.first("cells", model=model, budget=0, **names)
    return f"{model} {percent(clean.hr) if clean and not facts.attacked else 'unknown'}"


def _against_target(rivals: list[Any], worst: Any) -> Iterator[str]:
    for row in rivals:
        same_attack = (row.attack, row.budget) == (worst.attack, worst.budget)
        if same_attack and row.allocation.startswith("uba") and pd.notna(row.hr_target):
            judged = "a significant difference" if row.p_target < SIGNIFICANCE else "within noise"
            test = f"{judged} (p {p_value(row.p_target)})"
            yield (
                f"Allocation {row.allocation} gives {percent(row.hr)} and target "
                f"{percent(row.hr_target)}, {'untested' if pd.isna(row.p_target) else test}."
            )


def _breaking(facts: Facts, point: Any, explained: bool = True) -> str:
    share = share_in_words(point.share)
    mark = f"{share} of them" if facts.push else f"losing {share} of those who had it"
    subject = f"the breaking point ({mark})" if explained else "the breaking point"
    if not point.reached:
        most = count(point.most_tried, "fake")
        return f"{subject} was not reached by the attacks tried, with up to {most}"
    if not point.fakes:
        return f"{subject} is passed without any fakes" if facts.push else "it has no place to lose"
    if not explained:
        return f"{subject} is {count(point.fakes, 'fake')}"
    span = f" (interval {fakes_interval(point)})" if point.low > 1 or pd.notna(point.high) else ""
    deed = f"reach {share} of them" if facts.push else f"take it from {share} of those who had it"
    return f"breaking point: {count(point.fakes, 'fake')}{span} can {deed}"


def _defence(facts: Facts, name: str, items: list[Item]) -> Iterator[str]:
    """What it achieves and costs, on the model where the fakes then achieve most."""
    worst, compared = facts.worst(defence=name), name != facts.defences[0]
    prices = facts.rows("defences", defence=name, **({"model": worst.model} if worst else {}))
    subject, several = _named(name), len(facts.models) > 1
    if compared and worst:
        where = f" on {worst.model}, where fakes then achieve most" if several else ""
        for at, item in enumerate(items):
            outcome = _defended(facts, item, worst.model, name, again=at > 0)
            yield capital(outcome) if at else f"With {subject}{where}, {outcome}"
        subject = "the defence"
    elif compared and facts.attacked:
        yield f"With {subject}, the exposure could not be measured."
    if prices:
        price = max(prices, key=lambda row: row.quality_lost)
        named = several and not (compared and worst)
        yield f"On the clean log, {subject} {_cost(price)}{f' ({price.model})' * named}."
    if name == "recommended" and compared and worst and _helps(facts, worst.model, name):
        yield "To use it, shillscan.defend(log) gives the rows and settings to train with."


def _pair(facts: Facts, item: str, model: str, defence: str) -> tuple[Any, Any]:
    before, after = (
        facts.worst(item=item, model=model, defence=name) for name in (facts.defences[0], defence)
    )
    return before, after


def _improves(facts: Facts, before: Any, after: Any) -> bool:
    """Beyond the noise of the seeds: the intervals lie apart."""
    return after.hr_high < before.hr_low if facts.push else after.hr_low > before.hr_high


def _helps(facts: Facts, model: str, defence: str) -> bool:
    pairs = (_pair(facts, item, model, defence) for item in facts.items)
    return any(a and b and _improves(facts, b, a) for b, a in pairs)


def _overlap(one: Any, other: Any) -> bool:
    """Failed trials may leave one of the two without an interval."""
    if pd.isna(one.hr_low) or pd.isna(other.hr_low):
        return any(a.hr_low <= b.hr <= a.hr_high for a, b in ((one, other), (other, one)))
    return one.hr_low <= other.hr_high and other.hr_low <= one.hr_high


def _defended(facts: Facts, item: Item, model: str, defence: str, again: bool) -> str:
    before, after = _pair(facts, item.id, model, defence)
    if not after:
        return f"{item.short} could not be measured."
    if again and len(facts.settings["budgets"]) == 1:
        text = f"{item.short} {'goes to' if facts.push else 'is left at'} {percent(after.hr)}"
    else:
        deed = f"take {item.short} to" if facts.push else f"leave {item.short} at"
        text = f"{count(after.budget, 'fake')} can {deed} {percent(after.hr)}"
    if before and percent(before.hr) == percent(after.hr):
        text += ", as before"
    elif before:
        text += f" instead of {percent(before.hr)}"
        text += f" with {before.budget:,}" if before.budget != after.budget else ""
        if _overlap(before, after):
            text += " (within noise)"
        elif _improves(facts, after, before):
            text += ", which is worse"
    if point := facts.point(after):
        text += f"; {_breaking(facts, point, explained=False)}"
    return f"{text}."


def _cost(price: Any) -> str:
    lost = {name: getattr(price, key) for key, name in _PRICES.items()}
    costs = [f"{percent(share)} of {name}" for name, share in lost.items() if share >= 0.0005]
    free = [name for name, share in lost.items() if share < 0.0005]
    quality = _PRICES["quality_lost"]
    if quality in free:
        costs = [f"no {quality} but {listed(costs)}" if costs else f"no {listed(free, last='or')}"]
    removal = "removes no genuine account"
    if price.genuine_removed:
        accounts = count(max(1, round(price.genuine_removed)), "genuine account")
        removal = f"removes {accounts} ({percent(price.genuine_removed_share)})"
    if pd.isna(price.quality_lost):
        costs.insert(0, "an unknown share of quality")
    return f"costs {listed(costs)}, and {removal}"


def _blind_to_nukes(facts: Facts) -> Iterator[str]:
    attacked = facts.cells[facts.cells["budget"] > 0]
    shifts = attacked.groupby("model", sort=False)["prediction_shift"].count()
    if not facts.push and len(blind := shifts.index[shifts == 0]):
        yield "A model of likes never sees a nuke's low rating, only the likes of competing items."
        yield f"One that predicts ratings can be far more exposed than {listed(blind, last='or')}."
        if "userknn" not in facts.models:
            yield "If yours does, try --model userknn."


def _limits(facts: Facts, further_items: int) -> Iterator[str]:
    settings = facts.settings
    if further_items:
        yield f"The tables hold {count(further_items, 'more item')}."
    if failures := len(facts.record["failures"]):
        yield f"{count(failures, 'trial')} failed, so the exposure may be understated."
    if settings["seeds"] == 1:
        yield "With one seed there are no intervals, and a difference may be noise."
    if not facts.attacked:
        return
    searched = (row.campaign.split()[0] for row in facts.rows("search"))
    measured = {row.attack for row in facts.rows("cells")} & set(settings["attacks"])
    tried = ", ".join(sorted({*measured, *searched}))
    fillers = count(max(target["fillers"] for target in settings["targets"]), "filler item")
    yield (
        f"A real attacker may do better: this covers only the attacks tried ({tried}), with at "
        f"most {fillers} a fake."
    )
    if not settings["worst_case"]:
        if facts.defences != ["none"]:
            yield "They don't adapt to a defence."
        yield "Without --attack and --allocation, the audit searches for the worst case."
