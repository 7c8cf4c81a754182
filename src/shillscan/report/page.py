"""Self-contained HTML pages, in a file or a notebook. Every value is escaped."""

from abc import ABC, abstractmethod
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shillscan.report.charts import Figures


def render_page(template: str, **values: Any) -> str:
    """Fill a template that extends base.html.

    It sets the blocks `title`, `content` and, if it likes, `subtitle`, and can call the macros of
    kit.html as ``kit.NAME``.
    """
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("shillscan.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    folder = files("shillscan.report") / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("page.css", "page.js"))
    environment.globals.update(
        page_style=Markup(style),
        page_script=Markup(script),
        # The page's policy lets the browser run this one script and no other.
        page_script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        kit=environment.get_template("kit.html").module,
    )
    return environment


class Reportable(ABC):
    """A result that has a page and figures, and shows its page in a notebook."""

    @abstractmethod
    def to_html(self) -> str:
        """The report as one self-contained page."""

    @property
    @abstractmethod
    def figures(self) -> Figures:
        """The report's charts by name."""

    def _repr_html_(self) -> str:
        # A frame keeps the page's style out of the notebook. Without a base, links within the
        # page would load the notebook's address.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return str(
            Markup(
                '<iframe title="shillscan report" sandbox="allow-scripts" srcdoc="{}" '
                'style="width: 100%; height: 640px; border: 0; resize: vertical"></iframe>'
            ).format(page)
        )
