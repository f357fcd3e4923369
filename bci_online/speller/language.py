"""A language model over words: how common each is, and in English which follows which."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.speller.draft import WORD_PATTERN

TABLE = Path(__file__).with_name("english.npz")
NO_LANGUAGE = "none"
MARKS = (".", ",", "?")
START = "."  # the context at the start of a sentence
VOCABULARY, LONGEST_WORD = 50_000, 24
LEVELS_PER_NAT = 16  # the table holds each probability's logarithm in a byte
_USUAL_MARKS = (0.07, 0.04, 0.01)  # after any word; assumed
_UNSEEN = 0.5  # sightings of a context at which its row counts as much as the shorter context's
_COMMON_SHARE = 0.1  # is always left to how common a word is, because the table is small
_OWN_SHARE, _OWN_WORD_SHARE = 0.1, 0.002  # of the user's words together and of each, at most
_USED_SHARE, _USED_WORDS = 0.1, 100  # of words spelt before; half of it after so many
_PAIR_SHARE, _PAIRS = 0.4, 3  # the same for those that have followed the last word


def languages() -> list[str]:
    """The codes of the languages whose words are known."""
    import wordfreq

    return sorted(wordfreq.available_languages("small"))


def tokens_of(text: str) -> list[str]:
    """The words and commas of a text, with ``START`` wherever a sentence starts."""
    found = re.findall(f"{WORD_PATTERN}|[.,?!\n]", text.lower())
    return [START, *(START if token in "?!\n" else token for token in found)]


class WordModel:
    """Gives each word's probability. ``words`` are sorted, in lower case, and end with ``MARKS``.

    Args:
        language: A code such as "en" or "de", or "none".
        letters: The keys' letters. Words with others are left out.
        own: The user's words, with how common each is among them.
    """

    def __init__(self, language: str, letters: str, own: Mapping[str, float] | None = None) -> None:
        spellable = re.compile(
            f"[{re.escape(letters.lower() + START)}]{{1,{LONGEST_WORD}}}"
        ).fullmatch
        common = {word: p for word, p in _frequencies(language).items() if spellable(word)}
        own = {word: weight for word, weight in (own or {}).items() if spellable(word)}
        self._own_share = min(_OWN_SHARE, _OWN_WORD_SHARE * len(own)) if common else 1.0
        self._spellable, self._table = spellable, _table() if language == "en" and common else None
        self._sources, self._used = (common, own), defaultdict[str, Counter[str]](Counter)
        self._index({*common, *own})

    def learn(self, text: str) -> None:
        """Expect the words of a text that this person has spelt, also those that were unknown."""
        tokens = tokens_of(text)
        for before, word in pairwise(tokens):
            if word not in MARKS and self._spellable(word):
                self._used[""][word] += 1
                self._used[before][word] += 1
        if new := [word for word in self._used[""] if word not in self.numbers]:
            self._index({*self.words[: -len(MARKS)], *new})

    def starting(self, letters: str) -> slice:
        """Where the words that start so lie in ``words``."""
        end = len(self.words) - len(MARKS)
        return slice(*(bisect_left(self.words, letters + last, 0, end) for last in ("", "\uffff")))

    def following(self, tokens: Sequence[str]) -> FloatArray:
        """The probability of each word and mark after these, which begin with ``START``."""
        found = self._common.copy()
        if self._table:
            contexts = ["", tokens[-1], " ".join(tokens[-2:])][: 2 + (tokens[-1] != START)]
            for seen, numbers, chances in filter(None, map(self._table.row, contexts)):
                share, own = seen / (seen + _UNSEEN), self._in_table[numbers]
                found *= 1 - share * chances.sum()
                found[own[own >= 0]] += share * chances[own >= 0]
            found += _COMMON_SHARE * (self._common - found)
        found += self._own_share * (self._own - found)
        for context, most, half in (
            ("", _USED_SHARE, _USED_WORDS),
            (tokens[-1], _PAIR_SHARE, _PAIRS),
        ):
            if counts := self._used.get(context):
                each = most / (counts.total() + half)
                found *= 1 - each * counts.total()
                found[[self.numbers[word] for word in counts]] += each * np.array(
                    [*counts.values()]
                )
        return np.asarray(found / found.sum())

    def _index(self, words: set[str]) -> None:
        self.words = [*sorted(words), *MARKS]
        self.numbers = {word: number for number, word in enumerate(self.words)}
        self.letters = np.array(self.words, f"U{LONGEST_WORD + 1}")[:, None].view(np.uint32)
        self._common, self._own = (self._spread(source) for source in self._sources)
        if self._table:
            self._in_table = np.array([self.numbers.get(word, -1) for word in self._table.words])

    def _spread(self, weights: Mapping[str, float]) -> FloatArray:
        found = np.zeros(len(self.words))
        found[[self.numbers[word] for word in weights]] = list(weights.values())
        found *= (1 - sum(_USUAL_MARKS)) / (found.sum() or 1)
        found[-len(MARKS) :] = _USUAL_MARKS
        return found


class _Table:
    """For the last one or two words, how often they were seen and the likeliest next ones."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.words, contexts = (
                arrays[k].tobytes().decode().split("\n") for k in ("words", "contexts")
            )
            self._seen, self._next, self._levels = (arrays[k] for k in ("seen", "next", "levels"))
            self._edges = np.r_[0, np.cumsum(arrays["lengths"], dtype=int)]
        self._rows = {context: row for row, context in enumerate(contexts)}

    def row(self, context: str) -> tuple[float, np.ndarray, FloatArray] | None:
        if (row := self._rows.get(context)) is None:
            return None
        own = slice(self._edges[row], self._edges[row + 1])
        chances = np.exp(self._levels[own] / -LEVELS_PER_NAT)
        return float(self._seen[row]), self._next[own], chances / max(1.0, chances.sum())


@cache
def _table() -> _Table:
    return _Table(TABLE)


@cache
def _frequencies(language: str) -> dict[str, float]:
    """The commonest words of a language, from the wordfreq library."""
    if language == NO_LANGUAGE:
        return {}
    import wordfreq

    is_word, found = re.compile(WORD_PATTERN).fullmatch, dict[str, float]()
    for centibels, words in enumerate(wordfreq.get_frequency_list(language)):
        found |= dict.fromkeys(filter(is_word, words), 10 ** (-centibels / 100))
        if len(found) >= VOCABULARY:
            break
    return found
