"""A lab's table of results, from its cells to observations."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from calibration.comfort import check_rating
from calibration.errors import CalibrationError
from calibration.space import Choice, Continuous, Dimension, Fixed, Point, Space
from calibration.values import Observation

Cells = Mapping[str, str]  # one row, by column name
SPELLINGS = {
    "frequency_hz": "(frequency|freq)(hz)?",
    "colour": "colou?r(0255)?",
    "size_deg": "size(deg|degrees)?",
    "spacing_deg": "spacing(deg|degrees)?",
    "score": "score(db|ersp|snr|accuracy|itr)?",
    "standard_error": "(score)?(standarderror|stderr|stderror|sem|se)(db)?",
    "block": "block(no|nr|number)?",
    "participant": "(participant|subject)(id)?",
    "comfort": "comfort(17)?",
}
_NO_VALUE = re.compile(r"|[-–—.?]|n/?a|nan|none|null|missing|#n/a|#\S+[!?]|[+-]?inf", re.IGNORECASE)
_UNITS = {"frequency_hz": "hz", "size_deg": "°|deg", "spacing_deg": "°|deg"}
_UNIT_CELL = re.compile(r"|hz|deg|degrees|db|au|0255|bits?min|gr[ae]ylevel")
_HUES = {"blue": 66.0, "green": 106.0, "red": 125.0, "yellow": 246.0, "white": 255.0}


@dataclass(frozen=True)
class Result:
    """One row of the table."""

    observation: Observation
    comfort: float | None
    participant: str


def column_name(heading: str, names: Iterable[str]) -> str | None:
    """Which of ``names`` a heading means, whatever its case, spaces and brackets."""
    squeezed = _squeezed(heading)
    exact = [name for name in names if squeezed == _squeezed(name)]
    spelt = [name for name in names if re.fullmatch(SPELLINGS.get(name, "(?!)"), squeezed)]
    return next(iter(exact + spelt), None)


def results(
    rows: Sequence[tuple[int, Cells]],
    space: Space,
    held: Point,
    number: Callable[[str], float | None],
) -> list[Result]:
    """The rows as results, in the order of a ``block`` column if there is one.

    Args:
        rows: Each row's line number and cells.
        space: The values that a row may have.
        held: The values of factors that have no column.
        number: Turns a cell into a number, or None.
    """
    if rows and all(_UNIT_CELL.fullmatch(_squeezed(cell)) for cell in rows[0][1].values()):
        rows = rows[1:]  # a row of units under the header
    texts = [cell for _, cells in rows for cell in cells.values()]
    mixed = all(any(re.fullmatch(rf"-?\d*[{mark}]\d+", text) for text in texts) for mark in ".,")
    parser, found = _Parser(number, mixed), []
    for line, cells in rows:
        try:
            if any(cells.get(name) for name in (*space.names, "score")):
                found.append((number(cells.get("block", "")), parser.result(cells, space, held)))
        except CalibrationError as error:
            raise CalibrationError(f"Line {line}: {error}") from None
    keys = {(row.participant, at) for at, row in found if at is not None and not math.isnan(at)}
    if len(keys) == len(found):
        found.sort(key=lambda pair: pair[0] or 0)
    return [result for _, result in found]


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True)
class _Parser:
    number: Callable[[str], float | None]
    mixed_marks: bool  # the table has decimal points and decimal commas

    def result(self, cells: Cells, space: Space, held: Point) -> Result:
        point = {
            f.name: self._level(f, cells[f.name]) if f.name in cells else held[f.name]
            for f in space.factors
        }
        score, error, comfort = (
            self._value(name, cells.get(name, ""))
            for name in ("score", "standard_error", "comfort")
        )
        if error is not None and error < 0:
            raise CalibrationError(f"the standard error is {error:g}; it cannot be negative.")
        if comfort is not None:
            check_rating("comfort", comfort)
        return Result(Observation(point, score, error), comfort, cells.get("participant", ""))

    def _level(self, factor: Dimension, text: str) -> object:
        if not text:
            raise CalibrationError(f"{factor.name} is empty. Fill it in, or remove the row.")
        if isinstance(factor, Choice):
            spelt = {_squeezed(str(level)): level for level in factor.levels}
            return factor.check(spelt.get(_squeezed(text), text))
        if isinstance(factor, Fixed) and isinstance(factor.value, str):
            return factor.check(
                factor.value if _squeezed(text) == _squeezed(factor.value) else text
            )
        value = _HUES.get(text.casefold()) if factor.name == "colour" else None
        value = value or self._value(factor.name, text)
        if value is None:
            raise CalibrationError(f"{factor.name} is {text!r}. Fill it in, or remove the row.")
        try:
            return factor.check(value)
        except CalibrationError as error:
            wider = f" Correct it, or set the range with --factor {factor.name}=LOW:HIGH."
            raise CalibrationError(f"{error}{wider * isinstance(factor, Continuous)}") from None

    def _value(self, name: str, text: str) -> float | None:
        if _NO_VALUE.fullmatch(text):
            return None
        bare = re.sub(rf"\s*({_UNITS.get(name, 'db')}|%)$", "", text, flags=re.IGNORECASE)
        value = self.number(bare) if bare and "_" not in bare else None
        if value is None:
            raise CalibrationError(f"{name} is {text!r}. Write a plain number, such as 7.5.")
        if self.mixed_marks and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", bare):
            raise CalibrationError(
                f"{name} is {text!r} in a table with both points and commas in its numbers, so it "
                "may mean thousands. Use one decimal mark and no thousands separator."
            )
        return value / 100 if text.endswith("%") else value
