"""Charts that go into a page, show in a notebook and save to a file.

Matplotlib is imported when the first chart is drawn, and pyplot never.
"""

import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from shillscan.errors import InputError
from shillscan.report.drawing import STYLE, plain_log_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 4.6
"""Inches. Shrunk to the width of a phone, the text is still 10 pixels high."""
FORMATS = ("svg", "png")
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Chart:
    """A figure that is drawn only when it is shown or saved. Its texts are never mathtext."""

    title: str
    """What the chart shows: its caption on a page, and its heading in a file."""
    draw: Callable[["Axes"], object] = field(repr=False)
    height: float = 2.8
    """Inches."""

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write an SVG or PNG file, as the name's ending says."""
        path = Path(path)
        if (kind := path.suffix.lower().lstrip(".")) not in FORMATS:
            raise InputError(f"Can't save a figure as {path}: the name must end in .svg or .png.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if kind == "svg":
                path.write_text(self.svg(), encoding="utf-8")
            else:
                with self._drawn(titled=True) as figure:
                    figure.savefig(path, format="png", dpi=300)
        except OSError as error:
            raise InputError(f"Can't write {path}: {error.strerror or error}.") from None
        return path

    def figure(self) -> "Figure":
        """A new Matplotlib figure, to restyle or to save in another format."""
        with self._drawn(titled=True) as figure:
            figure.draw_without_rendering()  # Ticks take their style when they are first drawn.
        return figure

    def svg(self, *, titled: bool = True) -> str:
        """The text of an SVG file: the same for the same chart."""
        text = StringIO()
        with warnings.catch_warnings():
            # The viewer's fonts draw the text, and they know more scripts than Matplotlib's.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            with self._drawn(titled) as figure:
                figure.savefig(text, format="svg", metadata=_NO_METADATA)
        return _NOT_IN_XML.sub("\ufffd", text.getvalue())

    def inline(self) -> Markup:
        """An svg element that takes the width of its place in a page."""
        root = re.search(r'<svg [^>]*viewBox="([^"]*)"[^>]*>', svg := self.svg(titled=False))
        assert root
        opening = Markup('<svg viewBox="{}" role="img" aria-label="{}">')
        # Every chart numbers its groups alike, and ids must be unique in a page.
        body = re.sub(r'<g id="[^"]*"', "<g", svg[root.end() :])
        return opening.format(root[1], self.title) + Markup(re.sub(r">\s+<", "><", body))

    def _repr_svg_(self) -> str:
        return self.svg()

    @contextmanager
    def _drawn(self, titled: bool) -> Iterator["Figure"]:
        """The figure, while our style stands in for whatever the user's Matplotlib is set to."""
        from matplotlib import style
        from matplotlib.figure import Figure

        heading = wrap(self.title, 52, max_lines=3, placeholder="…") if titled else []
        rules: list[Any] = ["default", STYLE, {"svg.hashsalt": ascii(self.title)}]
        with style.context(rules):
            figure = Figure((WIDTH, self.height + 0.2 * len(heading)), layout="constrained")
            if heading:
                figure.suptitle("\n".join(heading), x=0.01, ha="left")
            self.draw(figure.add_subplot())
            for axes in figure.axes:
                plain_log_ticks(axes)
            yield figure


class Figures(dict[str, Chart]):
    """Charts by name. Names become file names, so they hold no text of the user's."""

    def save(self, folder: str | os.PathLike[str], formats: Sequence[str] = FORMATS) -> list[Path]:
        """Write NAME.svg and NAME.png for every chart."""
        kinds = [formats] if isinstance(formats, str) else formats
        return [
            chart.save(Path(folder, f"{name}.{kind}"))
            for name, chart in self.items()
            for kind in kinds
        ]
