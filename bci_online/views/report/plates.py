"""From figures and values to a page that needs no other file."""

import base64
import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from bci_online.results.quality import blocks_text, counting
from bci_online.views import words
from calibration.plots import GREY

_STYLE = {
    "font.size": 8,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans", "sans-serif"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays editable, and the viewer supplies any script's glyphs
    "svg.hashsalt": "bci-online",
    "text.parse_math": False,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@contextlib.contextmanager
def paper_style() -> Iterator[None]:
    """One look for every figure, whatever the user's Matplotlib settings are."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def render(template: str, *, virtual: bool, **values: Any) -> str:
    """Fill a template. Everything in ``values`` is escaped."""

    def as_uri(figure: Figure) -> str:
        if virtual:  # a figure may travel without its page
            figure.supxlabel("Simulated", x=0.995, ha="right", size=6, color=GREY)
        figure.savefig(svg := io.BytesIO(), format="svg", metadata=_NO_METADATA)
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters.update(
        uri=as_uri,
        interface=words.interface_text,
        estimate=lambda value, form="+.2f": words.estimate_text(value, form).replace("-", "−"),
        percent=words.percent_text,
        number=_number,
        counting=counting,
        blocks=blocks_text,
    )
    page = environment.get_template(template)
    return page.render(virtual=words.VIRTUAL if virtual else "", **values)


def _number(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None else f"{value:{form}}".replace("-", "−")
