"""From figures and values to a page that needs no other file."""

import base64
import contextlib
import csv
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from bci_online.results.export.tables import Row, cell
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


class Plate(NamedTuple):
    """A figure, and the numbers in it as the rows of a table."""

    figure: Figure
    rows: Sequence[Row]

    @classmethod
    def of(cls, figure: Figure | None, rows: Iterable[Row]) -> "Plate | None":
        """None where there was nothing to draw."""
        return cls(figure, list(rows)) if figure else None


class Page(NamedTuple):
    """A report, and by file name each of its figures as SVG and that figure's numbers as CSV."""

    html: str
    files: dict[str, bytes]


def render(template: str, *, virtual: bool, **values: Any) -> Page:
    """Fill a template. Everything in ``values`` is escaped."""
    files: dict[str, bytes] = {}

    def as_uris(plate: Plate, name: str) -> dict[str, str]:
        if virtual:  # a figure may travel without its page
            plate.figure.supxlabel("Simulated", x=0.995, ha="right", size=6, color=GREY)
        plate.figure.savefig(svg := io.BytesIO(), format="svg", metadata=_NO_METADATA, dpi=200)
        files[f"{name}.svg"] = svg.getvalue()
        files[f"{name}.csv"] = _csv([row | {"virtual": virtual} for row in plate.rows])
        return {
            kind: f"data:{media};base64,{base64.b64encode(files[f'{name}.{kind}']).decode()}"
            for kind, media in (("svg", "image/svg+xml"), ("csv", "text/csv"))
        }

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters.update(
        uris=as_uris,
        chance=_chance,
        interface=words.interface_text,
        estimate=lambda value, form="+.2f": words.estimate_text(value, form).replace("-", "−"),
        percent=words.percent_text,
        number=_number,
        counting=counting,
        blocks=blocks_text,
    )
    page = environment.get_template(template)
    return Page(page.render(virtual=words.VIRTUAL if virtual else "", **values), files)


def _csv(rows: Sequence[Row]) -> bytes:
    columns, text = list(dict.fromkeys(key for row in rows for key in row)), io.StringIO(newline="")
    known = ([None if value != value else value for value in map(row.get, columns)] for row in rows)
    csv.writer(text).writerows([columns, *(map(cell, values) for values in known)])
    return text.getvalue().encode("utf-8-sig")


def _chance(p: float, with_sign: bool = False) -> str:
    return "<\u00a00.001" if p < 0.001 else "=\u00a0" * with_sign + f"{p:.3f}"


def _number(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None else words.number_text(value, form).replace("-", "−")
