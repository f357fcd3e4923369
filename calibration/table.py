"""A lab's table of results, from its cells to observations."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from calibration.comfort import check_rating
from calibration.errors import CalibrationError
from calibration.space import DEPTH, Choice, Continuous, Dimension, Fixed, Point, Space
from calibration.values import Observation

Row = tuple[int, Sequence[str]]  # a line number and its cells
_SPELLINGS = {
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


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def column_name(heading: str, names: Iterable[str]) -> str | None:
    """Which of ``names`` a heading means, whatever its case, spaces and brackets."""
    squeezed = _squeezed(heading)
    exact = [name for name in names if squeezed == _squeezed(name)]
    spelt = [name for name in names if re.fullmatch(_SPELLINGS.get(name, "(?!)"), squeezed)]
    return next(iter(exact + spelt), None)


class ResultsTable:
    """Finds the header among ``rows`` and reads what is below it.

    ``space`` holds the values that a row may have; a ``depth`` column adds that factor to it.
    ``number`` turns a cell into a number, or None.
    """

    def __init__(
        self, rows: Sequence[Row], space: Space, number: Callable[[str], float | None]
    ) -> None:
        names = {*space.names, *_SPELLINGS, DEPTH.name}
        headers = [[column_name(cell, sorted(names)) for cell in cells] for _, cells in rows[:60]]
        if not any(any(header) for header in headers):
            raise CalibrationError(
                f"It has no header. Start it with: {', '.join(space.names)}, score"
            )
        top = max(range(len(headers)), key=lambda index: len(set(headers[index]) - {None}))
        (line, self._headings), self._header = rows[top], headers[top]
        self._rows = [row for row in rows[top + 1 :] if row[1] != self._headings]
        self._rows = [row for row in self._rows if not re.match(r"\s*#( |$)", row[1][0])]
        if self._rows and all(_UNIT_CELL.fullmatch(_squeezed(c)) for c in self._rows[0][1]):
            del self._rows[0]  # a row of units under the header
        self._number = number
        adds_depth = DEPTH.name in self._header and DEPTH.name not in space
        self.space = space.with_factor(DEPTH) if adds_depth else space
        self.ignored = [
            heading.strip()
            for heading, name in zip(self._headings, self._header, strict=True)
            if heading.strip() and name is None
        ]
        if twice := [name for name in self._header if name and self._header.count(name) > 1]:
            raise CalibrationError(f"Line {line} has two columns for {twice[0]}. Remove one.")
        numbers = [cell for _, cells in self._rows for cell in self._known(cells).values()]
        self._marks = {m for m in ".," if any(re.fullmatch(rf"-?\d*[{m}]\d+", c) for c in numbers)}

    def __contains__(self, name: str) -> bool:
        return name in self._header

    def results(self, usual: Point) -> list[Result]:
        """The rows, in the order of a ``block`` column if there is one.

        ``usual`` gives the values of factors that need no column.
        """
        if absent := [n for n in (*self.space.names, "score") if n not in self and n not in usual]:
            remedy = "" if absent == ["score"] else f", or hold it with --factor {absent[0]}=VALUE"
            found = ", ".join(filter(None, map(str.strip, self._headings)))
            raise CalibrationError(
                f"It has no column for {', '.join(absent)} (found: {found}). Add one{remedy}."
            )
        results = []
        for line, cells in self._rows:
            try:
                if any(map(str.strip, cells[len(self._header) :])):
                    raise CalibrationError(
                        "it has more cells than the header. If the table has decimal commas, "
                        "separate its cells with semicolons."
                    )
                known = self._known(cells)
                read = [
                    text for name, text in known.items() if name in (*self.space.names, "score")
                ]
                if any(read):
                    results.append((self._number_or_nan(known), self._result(known, usual)))
            except CalibrationError as error:
                raise CalibrationError(f"Line {line}: {error}") from None
        keys = [(result.participant, block) for block, result in results]
        if len(set(keys)) == len(keys) and not any(math.isnan(block) for _, block in keys):
            results.sort(key=lambda pair: pair[0])
        return [result for _, result in results]

    def _known(self, cells: Sequence[str]) -> dict[str, str]:
        return {name: cell.strip() for name, cell in zip(self._header, cells, strict=False) if name}

    def _number_or_nan(self, known: dict[str, str]) -> float:
        block = self._number(known.get("block", ""))
        return math.nan if block is None else block

    def _result(self, known: dict[str, str], usual: Point) -> Result:
        point = {
            f.name: self._level(f, known.get(f.name, "")) if f.name in self else usual[f.name]
            for f in self.space.factors
        }
        score, error, comfort = (
            self._value(name, known.get(name, ""))
            for name in ("score", "standard_error", "comfort")
        )
        if error is not None and error < 0:
            raise CalibrationError(f"the standard error is {error:g}; it cannot be negative.")
        if comfort is not None:
            check_rating("comfort", comfort)
        return Result(Observation(point, score, error), comfort, known.get("participant", ""))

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
        value = self._number(bare) if bare and "_" not in bare else None
        if value is None:
            raise CalibrationError(f"{name} is {text!r}. Write a plain number, such as 7.5.")
        if len(self._marks) > 1 and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", bare):
            raise CalibrationError(
                f"{name} is {text!r} in a table with both points and commas in its numbers, so it "
                "may mean thousands. Use one decimal mark and no thousands separator."
            )
        return value / 100 if text.endswith("%") else value
