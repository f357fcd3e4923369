"""Rebuild the speller's table: ``python -m tools.word_table``. It needs ``transformers``."""

import numpy as np

from bci_online.speller.language import TABLE
from tools.word_table import sampling
from tools.word_table.counting import tabulated

_BATCHES = 24

if __name__ == "__main__":
    model, tokeniser = sampling.load()
    texts = [tokeniser.decode(token) for token in range(len(tokeniser))]
    positions = [p for seed in range(_BATCHES) for p in sampling.batch(model, tokeniser, seed)]
    np.savez_compressed(TABLE, **tabulated(positions, texts))
    print(f"Wrote {TABLE}, from {len(positions)} places between words.")
