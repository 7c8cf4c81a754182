"""Self-contained HTML pages. Every value is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader("shillscan.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **values: Any) -> str:
    """Fill a template that extends base.html: it sets the blocks `title` and `content`."""
    return _templates.get_template(template).render(values)
