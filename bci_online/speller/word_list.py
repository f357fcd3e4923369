"""A user's own words, from a file."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bci_online.errors import UserError
from bci_online.recordings import table
from bci_online.speller.draft import WORD_PATTERN

MAX_ROWS = 200_000
_HEADINGS = {"word": "word", "name": "word", "count": "count", "frequency": "count"}
_GROUPED = r"[1-9]\d{0,2}(?:[,.\s']\d{3})+"  # thousands, since a count has no three decimals
_COUNT = re.compile(rf"(?<!\S)(?:{_GROUPED}|\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(?!\S)")


def read_words(path: Path) -> dict[str, float]:
    """Each word in lower case with its count, which is 1 unless a number stands in its row."""
    counts: Counter[str] = Counter()
    for line, text, given in _rows(path):
        count = table.number(re.sub(r"\D", "", given) if re.fullmatch(_GROUPED, given) else given)
        if count is None or not 0 <= count < math.inf:
            raise UserError(f'Line {line} of {path} has the count "{given}". Give a number.')
        plain = unicodedata.normalize("NFC", text).lower().replace("’", "'")
        words = (word.strip("'") for word in re.findall(WORD_PATTERN, plain))
        counts.update(dict.fromkeys(filter(None, words), count))
    if not +counts:
        raise UserError(f"{path} has no words. Write one on each line.")
    return dict(+counts)


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each row's line, words and count. A table with a header may have other columns too."""
    rows = table.rows(path, MAX_ROWS + 1)
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path} has over {MAX_ROWS:,} lines, which is the limit. Shorten it.")
    if any(_column(cell) == "word" for _, cells in rows[:5] for cell in cells):
        for line, cells in table.records(path, _column, "word", MAX_ROWS).rows:
            yield line, cells["word"], cells.get("count") or "1"
        return
    for line, text in ((line, "\t".join(cells)) for line, cells in rows):
        if not table.is_comment(text):
            count = _COUNT.search(text)
            yield line, _COUNT.sub("", text), count[0] if count else "1"


def _column(heading: str) -> str | None:
    return _HEADINGS.get(heading.strip(" :").lower().removesuffix("s"))
