"""A user's own words, from a file."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from bci_online.errors import UserError
from bci_online.recordings import table
from bci_online.speller.draft import WORD_PATTERN

MAX_ROWS = 200_000
_HEADINGS = {"word", "words", "name", "names", "count", "frequency"}


def read_words(path: Path) -> dict[str, float]:
    """Each word in lower case with its count, which is 1 unless a number stands in its row."""
    rows = table.rows(path, MAX_ROWS + 1)
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path} has over {MAX_ROWS:,} lines, which is the limit. Shorten it.")
    lines = [" ".join(cells).strip().lower().replace("’", "'") for _, cells in rows]
    headed = (n for n, line in enumerate(lines[:5]) if set(line.split()) <= _HEADINGS)
    counts: Counter[str] = Counter()
    for line in lines[next(headed, -1) + 1 :]:
        words = re.findall(WORD_PATTERN, unicodedata.normalize("NFC", line))
        count = re.search(r"(?:^|\s)(\d+(?:[.,]\d+)?(?:e-?\d+)?)$", line)
        if not table.is_comment(line):
            weight = table.number(count[1]) if count else 1
            counts.update({word.strip("'"): weight for word in words if word.strip("'")})
    if not +counts:
        raise UserError(f"{path} has no words. Write one on each line.")
    return dict(+counts)
