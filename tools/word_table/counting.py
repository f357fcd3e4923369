"""From a language model's expectations at many places to one row for each last word or two."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import wordfreq
from scipy import sparse

from bci_online.speller.language import LEVELS_PER_NAT, MARKS, START, VOCABULARY, tokens_of
from tools.word_table.sampling import Position

_LEAST_ROW, _MOST_ROW = 10, 3000  # words; a row grows with how often its context was seen


def tabulated(positions: Sequence[Position], token_texts: Sequence[str]) -> dict[str, Any]:
    """The arrays of the table. Each row is the mean of all that was expected in its context."""
    words = [*MARKS, *wordfreq.top_n_list("en", VOCABULARY)]
    chances = np.array([p.probabilities for p in positions], np.float32)
    rows = np.repeat(np.arange(len(positions)), chances.shape[1])
    tokens = np.concatenate([p.tokens for p in positions])
    by_token = sparse.csr_array(
        (chances.ravel(), (rows, tokens)), (len(positions), len(token_texts))
    )
    by_word = by_token @ _words_of_tokens(positions, token_texts, words)
    # What is neither a word nor beyond the likeliest tokens, such as a line's end, is set aside.
    by_word = by_word / (by_word.sum(axis=1) + 1 - chances.sum(axis=1))[:, None]
    places = defaultdict(list)
    for place, position in enumerate(positions):
        last = tokens_of(position.before)[-2:]
        for context in {"", last[-1], last[-1] if last[-1] == START else " ".join(last)}:
            places[context].append(place)
    contexts, by_word = sorted(places), by_word.tocsr()
    seen, kept, levels = [len(places[context]) for context in contexts], [], []
    for context, count in zip(contexts, seen, strict=True):
        mean = (sparse.csr_array(np.full((1, count), 1 / count)) @ by_word[places[context]]).tocoo()
        best = np.argsort(-mean.data)[: min(_MOST_ROW, round(_LEAST_ROW * count**0.7))]
        best = best[np.argsort(mean.col[best])]
        kept.append(mean.col[best].astype(np.uint16))
        levels.append(np.clip(-LEVELS_PER_NAT * np.log(mean.data[best]), 0, 255).round())
    return {
        "words": np.frombuffer("\n".join(words).encode(), np.uint8),
        "contexts": np.frombuffer("\n".join(contexts).encode(), np.uint8),
        "seen": np.array(seen, np.uint32),
        "lengths": np.array([len(row) for row in kept], np.uint16),
        "next": np.concatenate(kept),
        "levels": np.concatenate(levels).astype(np.uint8),
    }


def _words_of_tokens(
    positions: Sequence[Position], token_texts: Sequence[str], words: Sequence[str]
) -> sparse.csr_array:
    """Which words each token begins, as " don" begins "don't", in the shares that were seen."""
    numbers = {word: number for number, word in enumerate(words)} | {"!": MARKS.index(".")}
    counts = defaultdict[int, Counter[str]](Counter)
    for position in positions:
        counts[position.first_token][position.came.lower()] += 1
    for token, text in enumerate(token_texts):
        if (text[:1] == " " and text[1:].isalpha()) or text in (*MARKS, "!"):
            # A token that is a rare word is more probably the start of a longer one.
            whole = text[0] != " " or wordfreq.zipf_frequency(text, "en") > 3
            counts[token][text.strip().lower()] += whole and (len(text) != 2 or text in " a A I")
    shares = sparse.dok_array((len(token_texts), len(words)), dtype=np.float32)
    for token, own in counts.items():
        for word in (word for word in +own if word in numbers):
            shares[token, numbers[word]] += own[word] / own.total()
    return shares.tocsr()
