"""A part's summary as tables for a page, Markdown and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import Any, NamedTuple

import pandas as pd

from shillscan.report.tables import Column, Table
from shillscan.studies.grid import describe, spelled
from shillscan.studies.summary import PartResult

SIGNIFICANT = 0.05
HIGHER, LOWER = "*", "†"
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#@!{}]")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    LOWER: r"\dag{}",
    # After a row's end, LaTeX would read a bare [ or * as an option.
    **{character: f"{{{character}}}" for character in '[]*"`'},
}


class Entry(NamedTuple):
    mean: str = ""
    mark: str = ""
    interval: str = ""


@dataclass(frozen=True)
class Sheet:
    title: str
    note: str
    axes: list[str]
    columns: list[str]
    rows: list[tuple[list[str], list[Entry]]]

    def for_page(self, file: str) -> Table:
        cells = [
            [*names, *(f"{mean}{mark}\n{interval}".strip() for mean, mark, interval in entries)]
            for names, entries in self.rows
        ]
        header = [*self.axes, *self.columns]
        frame = pd.DataFrame(cells).rename(columns=str)
        return Table(frame, [Column(str(n), h) for n, h in enumerate(header)], file=file, shown=30)

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return f"| {' | '.join(cells)} |"

        def entry(mean: str, mark: str, interval: str) -> str:
            return f"{mean}{markdown_text(mark)} {interval}".strip()

        lines = [
            line([markdown_text(name) for name in (*self.axes, *self.columns)]),
            line(["---"] * len(self.axes) + ["---:"] * len(self.columns)),
            *(
                line([*map(markdown_text, names), *(entry(*one) for one in entries)])
                for names, entries in self.rows
            ),
        ]
        title, note = markdown_text(self.title), markdown_text(self.note)
        return "\n".join([f"## {title}", "", note, "", *lines, ""])

    def latex(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return " & ".join(cells) + r" \\"

        def entry(mean: str, mark: str, interval: str) -> str:
            marks = {HIGHER: "^{*}", LOWER: r"^{\dagger}", "": ""}
            bounds = rf" {{\scriptsize ${interval}$}}" if interval else ""
            return f"${mean}{marks[mark]}${bounds}" if mean else ""

        return "\n".join(
            [
                rf"\begin{{longtable}}{{{'l' * len(self.axes)}{'r' * len(self.columns)}}}",
                rf"\caption{{{latex_text(f'{self.title}. {self.note}')}}} \\",
                r"\toprule",
                line([latex_text(name) for name in (*self.axes, *self.columns)]),
                r"\midrule",
                *(
                    line([*map(latex_text, names), *(entry(*one) for one in entries)])
                    for names, entries in self.rows
                ),
                r"\bottomrule",
                r"\end{longtable}",
                "",
            ]
        )


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text))


def latex_text(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX))


def value_name(axis: str, value: Any) -> str:
    """A word can stand alone, but a number needs its axis."""
    text = spelled(value)
    return text if text[:1].isalpha() and text not in ("true", "false") else f"{axis} {text}"


def written(value: float, top: float, fewest: int) -> str:
    """With three significant digits for the largest value of its table."""
    decimals = min(6, 2 - floor(log10(top))) if top > 0 else 0
    return f"{value:.{max(fewest, decimals)}f}"


def mark(row: Mapping[Any, Any], metric: str) -> str:
    if not row.get(f"{metric}_p", 1) < SIGNIFICANT:
        return ""
    return HIGHER if row[f"{metric}_gain"] > 0 else LOWER


def sheets(result: PartResult) -> Iterator[Sheet]:
    """One for each metric and, in an audit, each audience."""
    part = result.part
    for name in part.layout.metrics if "summary" in result.tables else ():
        once = part.kind.metrics[name].once
        rows = result.headline if once else result.tables["summary"]
        across = [a for a in part.layout.columns if not (once and a in part.kind.measured)]
        apart = [] if once else [axis for axis in part.kind.measured if axis not in across]
        groups: Any = rows.groupby(apart, sort=False) if apart else [((), rows)]
        for values, group in groups:
            yield _sheet(result, name, group, across, dict(zip(apart, values, strict=True)))


def _sheet(
    result: PartResult, name: str, rows: pd.DataFrame, across: list[str], fixed: dict[str, Any]
) -> Sheet:
    part, metric = result.part, result.part.kind.metrics[name]
    down = [axis for axis in result.varying if axis not in across]
    top = rows[name].abs().max()
    entries = {}
    for row in rows.dropna(subset=name).to_dict("records"):
        mean, *bounds = (
            written(row[name + end], top, metric.decimals) for end in ("", "_low", "_high")
        )
        interval = "" if pd.isna(row[f"{name}_low"]) else f"[{', '.join(bounds)}]"
        place = tuple(tuple(row[axis] for axis in axes) for axes in (down, across))
        entries[place] = Entry(mean, mark(row, name), interval)

    def keys(axes: list[str]) -> list[tuple[Any, ...]]:
        order = [list(dict.fromkeys(rows[axis])) for axis in axes]
        found = {tuple(row[axis] for axis in axes) for row in rows.to_dict("records")}
        return sorted(found, key=lambda key: list(map(list.index, order, key)))

    columns = keys(across)
    return Sheet(
        ", ".join([f"{part.layout.title}: {metric.label}", *[describe(fixed)] * bool(fixed)]),
        _note(result, rows, name, [*down, *across]),
        down,
        [", ".join(map(value_name, across, key)) or metric.label for key in columns],
        [
            (list(map(spelled, key)), [entries.get((key, column), Entry()) for column in columns])
            for key in keys(down)
        ],
    )


def _note(result: PartResult, rows: pd.DataFrame, name: str, shown: list[str]) -> str:
    part, (fewest, most) = result.part, rows["seeds"].agg(["min", "max"])
    # The last row, because an audit's first are its clean fits, with a budget of 0.
    constants = {axis: rows[axis].iloc[-1] for axis in part.values if axis not in shown}
    seeds = f"{fewest} to {most}" if fewest < most else most
    sentences = [f"Means of {seeds} seeds, with 95% intervals." if most > 1 else "One seed."]
    if f"{name}_p" in rows and rows[f"{name}_p"].notna().any():
        sentences.append(
            f"{HIGHER} is higher and {LOWER} lower than with {describe(part.layout.baseline)} "
            f"(paired by seed, p < {SIGNIFICANT}, not corrected for the number of tests)."
        )
    return " ".join([*sentences, f"Throughout: {describe(constants)}."])
