"""Ratings: their numbers, the scale that they lie on, and what counts as a like."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from shillscan.errors import InputError
from shillscan.log.names import COUNTS, plain_name
from shillscan.log.scale import Scale
from shillscan.log.tables import Cells, shown

NO_VALUE = frozenset(
    ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n", "-", "?")
)
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?").fullmatch
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '\u00a0\u202f])\d{3}(\1\d{3})*").fullmatch


def number(text: str) -> float | None:
    """A number with a decimal point or comma, or a truth value as 1 or 0."""
    text = text.replace(",", ".").replace("\u2212", "-")
    return float(text) if len(text) < 100 and _NUMBER(text) else _WORDS.get(text.casefold())


@dataclass(frozen=True)
class RatingRule:
    """What the user said about ratings. The rest is inferred."""

    bounds: tuple[float, float] | None = None
    like_above: float | None = None
    inherited: Scale | None = None
    """The scale of the log that these rows belong with."""

    def __post_init__(self) -> None:
        given = [*(self.bounds or ()), *([] if self.like_above is None else [self.like_above])]
        if not all(isinstance(n, int | float | np.number) and math.isfinite(n) for n in given):
            raise InputError("--scale and --like-above must be finite numbers.")
        if self.bounds is not None and not (len(self.bounds) == 2 and np.diff(self.bounds) > 0):
            raise InputError("--scale takes the lowest rating and then the highest, such as 1 5.")

    @property
    def given(self) -> bool:
        return self.bounds is not None or self.like_above is not None


def read_ratings(
    cells: Cells, kept: np.ndarray | None, rule: RatingRule
) -> tuple[np.ndarray, Scale] | None:
    """The kept rows' ratings and their scale, or None if the column tells nothing."""
    table, column = cells.table, cells.coded("rating")
    name = plain_name(table.names[cells.roles["rating"]]) if table.names else ""
    are_counts = name in COUNTS.split()
    codes = column.codes if kept is None else column.codes[kept]
    counts = np.zeros(len(column.values), np.int64)
    np.add.at(counts, codes, 1)

    def refuse(faulty: np.ndarray, problem: str) -> None:
        if (faulty := faulty & (counts > 0)).any():
            row = np.argmax(faulty[column.codes] & (True if kept is None else kept))
            raise cells.error("rating", row, f"{shown(column.at(row).strip())} {problem}")

    texts = [text.strip() for text in column.values]
    if are_counts:
        texts = _ungrouped(texts)
    elif all(_GROUPED(text) for text in texts if "," in text):
        problem = "may have a decimal comma or a thousands separator. Write it without the comma."
        refuse(np.array(["," in text for text in texts]), problem)
    numbers = np.array([number(text) for text in texts], dtype=float)
    absent = np.array([text.casefold() in NO_VALUE for text in texts])
    refuse(
        np.isnan(numbers) & ~absent, "isn't a rating. If the log has none, add --rating-col none."
    )

    rated = ~absent & (counts > 0)
    values, weights = numbers[rated], counts[rated]
    if not len(values):
        table.notes.append("The rating column is empty.")
        return None
    if (values == 1).all() and not (rule.given or rule.inherited):
        table.notes.append("Every rating is 1, so the rows are read as clicks without ratings.")
        return None
    if unrated := counts[absent].sum():
        table.notes.append(f"Rows without a rating, which count as likes: {unrated:,}.")

    stated = "like" in cells.roles
    vouched = rule.bounds or rule.inherited or are_counts or stated or name == "value"
    if not vouched and (top := _top_before_strays(values, weights)):
        problem = f"is far from the other ratings, which lie within 0 to {top}."
        fix = "Correct it, or give the range with --scale MIN MAX."
        refuse((numbers < 0) | (numbers > top), f"{problem} {fix}")
    scale = _scale(values, weights, rule, are_counts)
    if rule.bounds or not is_count_scale(scale):
        problem = f"is outside the scale of {scale.low:g} to {scale.high:g}. See --scale."
        refuse((numbers < scale.low) | (numbers > scale.high), problem)
    if not (rule.given or rule.inherited or stated):
        table.warnings += _doubts(scale, values, weights, are_counts)
    return numbers[codes], scale


def usual_likes(ratings: np.ndarray) -> np.ndarray | None:
    """Which of these ratings are read as likes without options. None if they would be refused."""
    values, weights = np.unique(ratings[~np.isnan(ratings)], return_counts=True)
    if not len(values):
        return np.ones(len(ratings), bool)
    if _top_before_strays(values, weights):
        return None
    return _scale(values, weights, RatingRule(), are_counts=False).likes(ratings)


def read_likes(cells: Cells, kept: np.ndarray | None) -> np.ndarray:
    """The kept rows' verdicts in `LIKE_COLUMN`."""
    column = cells.coded("like")
    faulty = column.rows_where(lambda text: number(text.strip()) not in (0, 1))
    if (faulty := faulty if kept is None else faulty & kept).any():
        row = np.argmax(faulty)
        raise cells.error("like", row, f"{shown(column.at(row))} isn't 1 or 0.")
    liked = column.rows_where(lambda text: number(text.strip()) == 1)
    return liked if kept is None else liked[kept]


def fit_scale(scale: Scale, ratings: np.ndarray, liked: np.ndarray) -> Scale:
    """The scale with the threshold that gives these likes, if one does."""
    if (scale.likes(ratings) == liked).all():
        return scale
    threshold = np.nanmax(np.r_[ratings[~liked], 0 if scale.low > 0 else scale.low - 1])
    fitted = replace(scale, like_above=float(threshold))
    return fitted if (fitted.likes(ratings) == liked).all() else scale


def _ungrouped(texts: list[str]) -> list[str]:
    """Counts without thousands separators, unless other counts have fractions."""
    if all(text.isdigit() or _GROUPED(text) or text.casefold() in NO_VALUE for text in texts):
        return [re.sub(r"\D", "", text) if _GROUPED(text) else text for text in texts]
    return texts


def _top_before_strays(values: np.ndarray, weights: np.ndarray) -> int | None:
    """The top of the usual scale that holds all but a few ratings, if there are such few."""
    for top in (5, 10):
        outside = (values < 0) | (values > top)
        if _are_strays(values[outside], weights[outside], weights.sum(), top):
            return top
    return None


def _are_strays(values: np.ndarray, counts: np.ndarray, total: int, top: int) -> bool:
    """Whether a few slips or codes, such as 55 or -1, would change the scale of all the rest."""
    if not len(values):
        return False
    if counts.sum() <= total / 200:
        # The tail of play counts starts right above the top, and has many values.
        return len(np.unique(values)) <= 3 or top + 1 not in values
    return counts.sum() == 1 and total >= (30 if 0 < values[0] <= 10 else 10)


def _scale(values: np.ndarray, weights: np.ndarray, rule: RatingRule, are_counts: bool) -> Scale:
    if rule.inherited:
        return rule.inherited
    marks = np.r_[values, rule.bounds or ()]
    step = next(
        (s for s in (1, 0.5, 0.25, 0.1) if np.allclose(marks, np.rint(marks / s) * s, 0)), 0
    )
    bounds = rule.bounds or (None if are_counts else _usual_bounds(values, weights, step))
    low, high = bounds or (min(values.min(), 1), max(values.max(), 1))
    if rule.like_above is not None:
        like_above = rule.like_above
        if like_above >= high:
            raise InputError(f"--like-above {like_above:g} leaves no likes: the top is {high:g}.")
    elif are_counts or not bounds:
        like_above = 0
    else:
        # The middle of the scale is no like, nor is the upper of two middles, as 3 of 0.5 to 5.
        middle = (low + high) / 2
        like_above = low + math.ceil((middle - low) / step - 1e-9) * step if step else middle
        if like_above >= high:
            like_above = low
    return Scale(float(low), float(high), float(step), round(float(like_above), 12))


def _usual_bounds(
    values: np.ndarray, weights: np.ndarray, step: float
) -> tuple[float, float] | None:
    """The smallest usual scale that holds the ratings. None if they look like counts."""
    least, most = values.min(), values.max()
    if least < 0:
        reach = max(-least, most)
        top = next((top for top in (1, 2, 3, 5, 10, 100) if reach <= top), math.ceil(reach))
        return -top, top
    if most <= 1:
        return 0, 1
    if most <= 10:
        top = 10 if most > 5 else 4 if step == 0.5 and most == 4 and weights.sum() >= 100 else 5
        if step == 0.5 and least > 0:
            return 0.5, top
        return (0 if least < 1 else 1), top
    # Counts crowd at the bottom of their range, and marks don't.
    top = 20 if most <= 20 else 100
    if most <= 100 and weights[values > top * 0.4].sum() >= weights.sum() / 2:
        return 0, top
    return None


def is_count_scale(scale: Scale) -> bool:
    """Whether anything above zero is a like, on a scale that has no true top."""
    return scale.like_above == 0 <= scale.low and scale.high > 1


def _doubts(scale: Scale, values: np.ndarray, weights: np.ndarray, are_counts: bool) -> list[str]:
    if are_counts:
        return []
    fix = "Set the rule with --like-above."
    if is_count_scale(scale):
        return [f"The ratings fit no usual scale, and are read as counts: above 0 is a like. {fix}"]
    if values[values < 0].tolist() == [-1] and scale.high > 2:
        return [f"-1 is read as a low rating. If it means no rating, empty those cells. {fix}"]
    if (
        scale.high > 5
        and scale.low >= 0
        and values.max() <= 0.7 * scale.high
        and weights.sum() >= 100
    ):
        top = f"{values.max():g}, but are read on a scale up to {scale.high:g}"
        return [f"The ratings reach only {top}. Give the range with --scale MIN MAX."]
    liked = weights[values > scale.like_above].sum() / weights.sum()
    if scale.high > 1 and scale.low == 0 and weights[values == 0].sum() > 0.3 * weights.sum():
        return [f"Many ratings are 0, which is read as the lowest rating, not as none. {fix}"]
    if scale.high > 1 and liked < 0.15 and weights.sum() >= 20:
        return [f"Only {liked:.0%} of the ratings are likes. They may be counts. {fix}"]
    return []


def describe_rule(scale: Scale) -> str:
    span = f"{scale.low:g} to {scale.high:g}"
    if is_count_scale(scale):
        return f"counts above 0 (they run from {span})"
    steps = f" in steps of {scale.step:g}" if scale.step not in (0, 1) else ""
    return f"ratings above {scale.like_above:g}, on a scale of {span}{steps}"
