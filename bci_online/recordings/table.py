"""The one reader of tables, as people, spreadsheets and recording programs save them."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from bci_online.arrays import BoolArray, FloatArray
from bci_online.errors import UserError

HEAD_ROWS = 60  # the header is sought among this many
_BLOCK_CHARACTERS = _LONGEST_LINE = 1_000_000
_MAX_BLOCK_CELLS = 20_000_000
COMMENT = r"%|#(?:$|[^A-Z\d]|[A-Z][^!?]*[^!?A]$)"  # but not #3, #REF! or #N/A
_MISSING = r"(?i)\s*(?:|[+-]?nan|n/?a|#n/a|null|none)\s*"
# PowerShell writes UTF-16. Code pages cannot be told from one another, so they are refused.
_ENCODINGS = ["utf_8", "utf_16"]
Row = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Records:
    """The rows below a header, each as its line number and its cells by column name."""

    source: str
    columns: dict[str, str | None]  # each heading as written, and the name that it means
    rows: list[tuple[int, dict[str, str]]]


def blocks(
    path: Path, first_line: int = 1, dtype: type | None = None
) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    """A text table in pieces: the rows that have content, by line number, and their widths."""
    line = 1
    for text in _texts(path):
        if line == 1:
            separator, spaced_commas = _dialect(text)
        if spaced_commas:
            text = re.sub(r",(?=\d)", ".", text)
        if separator == " ":
            text = re.sub(r"(?m)^ +| +$| (?= )", "", text)
        lines = text.removesuffix("\n").split("\n")
        widths = [row.count(separator) + 1 for row in lines]
        skipped = max(0, first_line - line)
        if len(lines) * max(widths) > _MAX_BLOCK_CELLS:
            raise UserError(f"{path} has a line of {max(widths)} cells, so it is no table.")
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=separator,
                names=range(max(widths) + 1),
                index_col=False,
                dtype=dtype,
                skiprows=skipped,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        except pd.errors.ParserError:
            raise UserError(
                f"{path} has a quotation mark that is never closed. Remove it."
            ) from None
        frame.index += line + skipped
        line += len(lines)
        whole = len(frame) == len(widths[skipped:])  # unless a quoted cell holds a line break
        cells = pd.Series(widths[skipped:] if whole else max(widths), frame.index)
        filled = frame.notna().any(axis=1)
        yield frame[filled], cells[filled]


def rows(path: Path, most: int) -> list[Row]:
    """The first ``most`` rows of a text table that have content."""
    found: list[Row] = []
    for frame, widths in blocks(path, dtype=str):
        found += [(line, cells[: widths[line]]) for line, cells in _rows(frame[:most])]
        if len(found) >= most:
            break
    return found[:most]


def records(path: Path, name_of: Callable[[str], str | None], key: str, most: int) -> Records:
    """Read a small table or an ``.xlsx`` workbook that has named columns.

    Args:
        path: The file. Titles, comments, empty rows and repeats of the header are passed over.
        name_of: Gives the name that a heading means, or None for a column that is not wanted.
        key: The name of a column. Of a workbook's sheets, the first that has it is read.
        most: The limit on rows.
    """
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path} is in a format that cannot be read. Save it as CSV or .xlsx.")
    workbook = path.suffix.lower() == ".xlsx" and path.is_file()
    sheets = _sheets(path, 2 * most) if workbook else {str(path): rows(path, most + HEAD_ROWS)}
    for source, found in sheets.items():
        headers = [[name_of(cell) for cell in cells] for _, cells in found[:HEAD_ROWS]]
        header = max(headers, key=lambda names: len(set(names) - {None}), default=[])
        if key in header or (any(header) and len(sheets) == 1):
            return _below(source, found[headers.index(header) :], header, key, most)
    raise UserError(f"{path} has no header with a column called {key}. Add one.")


def number(cell: str) -> float | None:
    """A cell's value, with a decimal comma or point. An empty cell is NaN."""
    try:
        return float(cell.strip().replace(",", ".").replace("−", "-") or "nan")
    except ValueError:
        return None


def numbers(cells: pd.Series) -> FloatArray:
    """The same for a column, with NaN for every cell that is no number."""
    if cells.dtype.kind == "O":
        plain = cells.astype(str).str.strip().str.replace(",", ".").str.replace("−", "-")
        cells = pd.to_numeric(plain, errors="coerce")
    return np.array(cells, float)


def is_missing(cells: pd.Series) -> BoolArray:
    """Which cells of a column are empty, or say that they have no value."""
    return np.array(cells.isna() | cells.astype(str).str.fullmatch(_MISSING), bool)


def is_comment(cell: str) -> bool:
    """Whether a row that begins with this cell is a comment."""
    return bool(re.match(COMMENT, cell))


def _below(source: str, found: list[Row], header: list[str | None], key: str, most: int) -> Records:
    (line, headings), *body = found
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise UserError(f"Line {line} of {source} has two columns for {twice[0]}. Remove one.")
    if len(body) > most:
        raise UserError(f"{source} has over {most} rows, which is the limit. Split it.")
    named = []
    for line, cells in body:
        # Under another column, such as participant, "#A1" is a value.
        remark = header[0] == key or not any(cells[1:]) or cells[0][1:2] in ("", " ")
        if (remark and is_comment(cells[0])) or str(cells).lower() == str(headings).lower():
            continue
        if any(cells[len(header) :]):
            raise UserError(
                f"Line {line} of {source} has more cells than the header. If the table has decimal "
                "commas or other commas in its cells, separate the cells with semicolons."
            )
        cells += [""] * len(header)
        named.append((line, {name: cells[at] for at, name in enumerate(header) if name}))
    return Records(source, {h: name for h, name in zip(headings, header, strict=True) if h}, named)


def _rows(frame: pd.DataFrame) -> list[Row]:
    cells = ([cell.strip() for cell in row] for row in frame.fillna("").to_numpy().tolist())
    return [(line, row) for line, row in zip(frame.index, cells, strict=True) if any(row)]


def _sheets(path: Path, most: int) -> dict[str, list[Row]]:
    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=str, nrows=most, na_filter=False, engine="openpyxl"
        )
    except Exception:  # openpyxl raises all kinds on a damaged file
        raise UserError(f"{path} is not an Excel workbook. Save it again, or as CSV.") from None
    return {f"{path} (sheet {n})": _rows(f.set_axis(f.index + 1)) for n, f in sheets.items()}


def _texts(path: Path) -> Iterator[str]:
    """The file's text in pieces of whole lines."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    try:
        with path.open("rb") as binary:
            head = binary.read(_BLOCK_CHARACTERS)
        whole = head if len(head) < _BLOCK_CHARACTERS else head.rpartition(b"\n")[0]
        found = charset_normalizer.from_bytes(whole, threshold=1, cp_isolation=_ENCODINGS).best()
        if found is None:
            raise UnicodeError
        with path.open(encoding=found.encoding) as file:
            while text := file.read(_BLOCK_CHARACTERS):
                if len(rest := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
                    raise UserError(f"{path} has a line of over 1 MB, so it is no table.")
                if "\0" in text:
                    raise UnicodeError
                yield (text + rest).removeprefix("\ufeff")
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 or UTF-16 text. Save it as CSV UTF-8.") from None


def _dialect(text: str) -> tuple[str, bool]:
    """The separator, and whether it is a comma and a space between numbers with decimal commas."""
    lines = [line for line in text.split("\n", 4 * HEAD_ROWS)[:-1] or [text] if line.strip()]
    lines = [line for line in lines if not is_comment(line)]

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)

    for separator in "\t;|":  # before the comma, which may be a decimal mark
        if mostly(re.escape(separator)):
            return separator, False
    if mostly(r"^ *[-+.,\deE]*\d( +[-+.,\deE]*\d)+ *$"):
        return " ", False
    return ",", mostly(r"^(?!.*,\S*,\S).*, -?\d+,\d+(, |$)")
