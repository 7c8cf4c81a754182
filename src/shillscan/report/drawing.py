"""The look that all charts share, and helpers for the functions that draw them."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from numpy.typing import ArrayLike

INK, MUTED, GREY, FAINT = "#1b2430", "#566170", "#9aa7b6", "#e4e8ed"
BLUE, RED = "#24608f", "#c5372c"
"""Red is for fakes and what they do."""
COLOURS = (BLUE, RED, "#1d8a6b", "#d98a00", "#8256a8", "#4aa8d8", "#7a5a3a", MUTED)
MARKERS = "osD^vPX"
"""Markers tell series apart in grey print, and to readers who confuse the colours."""

STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans"],
    "figure.titlesize": 10,
    "figure.titleweight": "bold",
    "text.color": INK,
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in COLOURS]})",
    "axes.labelcolor": MUTED,
    "axes.titlesize": 10,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.borderpad": 0,
}
LEGEND_WIDTH = 54
"""Characters that fit across a chart, counting five for each entry's key."""


def label(text: object, width: int = 28) -> str:
    """A user's text, on one line and short enough for a tick or a legend."""
    line = " ".join(str(text).split())
    if len(line) > width:
        # Ids that share a long start differ at the end.
        line = f"{line[: width - width // 3 - 1]}…{line[-(width // 3) :]}"
    # A legend leaves out labels that start with an underscore.
    return f" {line}" if line.startswith("_") else line


def series(index: int) -> dict[str, Any]:
    """The colour and marker of a chart's nth series."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def interval_line(
    axes: "Axes", x: "ArrayLike", y: "ArrayLike", low: "ArrayLike", high: "ArrayLike", **style: Any
) -> None:
    """A line in the band of its interval. NaN bounds leave the band out."""
    (line,) = axes.plot(x, y, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def legend(axes: "Axes") -> None:
    """Put the legend of all the figure's labelled series below it, where it covers nothing."""
    figure = axes.figure
    names = [name for part in figure.axes for name in part.get_legend_handles_labels()[1]]
    widths = [len(name) + 5 for name in names]
    if not names:
        return

    def fits(columns: int) -> bool:
        return sum(map(max, np.array_split(widths, columns))) <= LEGEND_WIDTH

    columns = max(filter(fits, range(1, len(names) + 1)), default=1)
    figure.legend(loc="outside lower center", ncols=columns)


def percent_ticks(axis: "Axis") -> None:
    """For shares between 0 and 1."""
    axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")


def count_ticks(axis: "Axis", most: int = 5) -> None:
    """Whole numbers only."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter("{x:,.0f}")


def date_ticks(axis: "Axis") -> None:
    """Few, short dates in UTC."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator("UTC", minticks=2, maxticks=5)
    axis.set_major_locator(locator)
    # For ticks a year, a month, a day, an hour, a minute or a second apart.
    ticks = ["%Y", "%b %Y", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    firsts = [*ticks[:3], "%d %b", *ticks[4:]]
    corner = ["", "", "%Y", *["%d %b %Y, UTC"] * 3]
    axis.set_major_formatter(ConciseDateFormatter(locator, "UTC", ticks, corner, firsts))


def plain_log_ticks(axes: "Axes") -> None:
    """Replace Matplotlib's labels for logarithmic axes, which are mathtext."""
    from matplotlib.ticker import LogFormatterMathtext, NullFormatter

    for axis in (axes.xaxis, axes.yaxis):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:,.10g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(NullFormatter())
