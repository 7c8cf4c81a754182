"""A study's findings, page and files."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from shillscan.report.charts import Chart, Figures
from shillscan.report.page import render_page
from shillscan.report.study_charts import charts
from shillscan.report.study_tables import (
    Sheet,
    markdown_text,
    sheets,
)
from shillscan.report.study_words import extent, finding, setup
from shillscan.studies.declaration import Declaration
from shillscan.studies.grid import spelled
from shillscan.studies.summary import PartResult

MOST_FIGURES = 24
"""Of one part, on the page and in files."""
_MOST_FAILURES = 50
_LATEX_HEAD = "% Needs \\usepackage{booktabs,longtable}.\n"


def part_files(name: str) -> list[str]:
    """The text files that a part may have."""
    return [f"{name}.md", f"{name}.tex", *(f"{name}-{n + 1}.svg" for n in range(MOST_FIGURES))]


@dataclass(frozen=True, eq=False)
class _Section:
    result: PartResult
    extent: str
    finding: str
    sheets: list[Sheet]
    charts: list[Chart]
    setup: list[str]


@dataclass(frozen=True, eq=False)
class StudyReport:
    declared: Declaration
    results: Sequence[PartResult]
    record: dict[str, Any]

    @cached_property
    def _sections(self) -> dict[str, _Section]:
        return {
            result.part.name: _Section(
                result,
                extent(result.part, result.declared),
                finding(result),
                list(sheets(result)),
                list(charts(result)),
                setup(result, self.record["parts"][result.part.name]["settled"]),
            )
            for result in self.results
        }

    def findings(self) -> list[str]:
        return [f"{name}: {one.extent} {one.finding}" for name, one in self._sections.items()]

    def figures(self, most: int | None = None) -> Figures:
        return Figures(
            (f"{name}-{number}", chart)
            for name, section in self._sections.items()
            for number, chart in enumerate(islice(section.charts, most), 1)
        )

    def files(self) -> dict[str, str]:
        files = {f"{name}.svg": chart.svg() for name, chart in self.figures(MOST_FIGURES).items()}
        for name, section in self._sections.items():
            heading = f"# {markdown_text(self.declared.title)}\n\n{name}: {section.extent}\n"
            files[f"{name}.md"] = "\n".join([heading, *map(Sheet.markdown, section.sheets)])
            files[f"{name}.tex"] = "\n".join([_LATEX_HEAD, *map(Sheet.latex, section.sheets)])
        return files

    def page(self) -> str:
        return render_page(
            "study.html",
            study=self.declared,
            sections=self._sections,
            left_out=[name for name in self.declared.parts if name not in self._sections],
            record=self.record,
            command=_command(self.record["settings"]),
            most_figures=MOST_FIGURES,
            most_failures=_MOST_FAILURES,
        )


def _command(settings: Mapping[str, Any]) -> str:
    options = [
        ("--data", settings["data"]),
        *(("--part", name) for name in settings["part"]),
        *(
            ("--only", f"{axis}={','.join(map(spelled, values))}")
            for axis, values in settings["only"].items()
        ),
        *(("--set", f"{key}={spelled(value)}") for key, value in settings["set"].items()),
        *((f"--{name}", str(settings[name])) for name in ("seeds", "seed") if settings[name]),
        *[("--device", settings["device"])] * (settings["device"] != "cpu"),
    ]
    words = (word for option in options for word in option)
    return shlex.join(["shillscan", "study", settings["file"], *words])
