import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest

from shillscan import InputError
from shillscan.report import drawing
from shillscan.report.charts import Chart, Figures


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def named_lines(names):
    def draw(axes):
        for at, name in enumerate(names):
            style = {"label": drawing.label(name, 40), **drawing.series(at)}
            drawing.interval_line(axes, [1, 1000], [0, at], [0, 0], [1, at + 1], **style)
        axes.set_yticks(range(len(names)), names)
        axes.set_xscale("log")
        drawing.legend(axes)

    return Chart(names[0], draw, height=4)


def test_users_text_is_drawn_as_written_whatever_their_matplotlib_settings(awkward_texts):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        drawn = [text.strip() for text in texts(named_lines(awkward_texts).svg())]
        assert matplotlib.rcParams["text.usetex"]
    assert all(drawn.count(text) >= 2 for text in awkward_texts), "as a tick and in the legend"
    assert "1,000" in drawn, "a logarithmic axis needs no mathtext"


def test_control_characters_leave_the_file_well_formed():
    assert "a\ufffdb" in texts(named_lines(["a\x01b"]).svg())


def test_figures_save_as_svg_and_png_and_the_same_each_time(tmp_path):
    figures = Figures(lines=named_lines([r"$\oops{$"]))
    svg, png = figures.save(tmp_path / "new")
    assert (svg.name, png.name) == ("lines.svg", "lines.png")
    assert png.read_bytes().startswith(b"\x89PNG")
    assert svg.read_text() == figures["lines"]._repr_svg_()
    figures["lines"].figure().savefig(tmp_path / "own.png")


def test_a_name_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"\.svg or \.png"):
        named_lines(["a"]).save(tmp_path / "chart.doc")
    with pytest.raises(InputError, match="Can't write"):
        named_lines(["a"]).save(tmp_path / "file" / "chart.svg")


def test_long_labels_keep_the_end_that_tells_them_apart():
    first, second = (drawing.label(f"{'product-' * 9}\n{end}", 20) for end in "12")
    assert first != second
    assert len(first) == 20


def test_matplotlib_is_imported_only_to_draw_and_pyplot_never():
    program = (
        "import sys; from shillscan.report import charts, page\n"
        "assert 'matplotlib' not in sys.modules\n"
        "charts.Chart('', lambda axes: axes.plot([1])).svg()\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
