"""Self-contained HTML pages. A new one extends `base.html`, and draws with the macros of `charts.html`."""

from pathlib import Path
from typing import cast

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from .. import approvals, edits
from ..screen import printable


def render(template: str, **values: object) -> str:
    return environment().get_template(template).render(values)


def environment(*more: Path) -> Environment:
    """The templates of `more` come before these."""
    made = Environment(
        loader=FileSystemLoader([*more, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (edits.report_of, edits.diff_of, edits.place_of, edits.status_of, edits.left_out)
    cast(dict[str, object], made.globals).update({helper.__name__: helper for helper in helpers}, approvals=approvals)
    return made


def _visible(value: object) -> object:
    """Escaping leaves characters that reorder the text around them, or that UTF-8 cannot hold."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
