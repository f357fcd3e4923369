"""Rows of a delimited text file, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from bci_online.errors import UserError

HEAD_ROWS = 60
_LONGEST_LINE = 1_000_000
Row = tuple[int, list[str]]
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")


def rows(path: Path) -> Iterator[Row]:
    """Each row that has content, with its line number. Cells keep their spaces."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            head = [line for line in islice(_lines(file), HEAD_ROWS) if line.strip()]
            if any("\0" in line for line in head):
                raise UnicodeError
            file.seek(0)
            reader = csv.reader(_lines(file), delimiter=_separator(head), skipinitialspace=True)
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield reader.line_num, cells
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise UserError(f"{path} is not a readable table ({error}). Check its quotes.") from None


def number(cell: str) -> float | None:
    """A cell's value, with a decimal comma or point. An empty cell is NaN."""
    try:
        return float(cell.strip().replace(",", ".").replace("−", "-") or "nan")
    except ValueError:
        return None


def is_comment(cells: list[str]) -> bool:
    """Whether a row begins with % or #, other than in a spreadsheet's error such as #REF!."""
    return cells[0].startswith(("%", "#")) and not _ERROR.fullmatch(cells[0].strip())


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise UserError(
                f"{file.name} has a line of over 1 MB, so it is no table. Check the path."
            )
        yield line


def _separator(lines: list[str]) -> str:
    """The comma comes last, because it may be a decimal mark."""
    for separator in "\t;|":
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    return ","
