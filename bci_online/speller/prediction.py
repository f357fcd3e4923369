"""Which words to offer, and how likely each key is. It sees only what has been typed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.speller.draft import Draft
from bci_online.speller.keys import BLANK, Key, page
from bci_online.speller.language import LONGEST_WORD, MARKS, START, WordModel, tokens_of

# All of these are assumed.
_OVERLOOKED = 0.15  # how often someone spells on although their word is offered
_UNKNOWN, _PER_LETTER = 0.02, 0.06  # the share of words not in the model, and of each letter in one
_FIXED = {"backspace": 0.03, "more": 0.015}
_RARE = 0.004  # any other key that types nothing
_LEAST_TRUST, _MOST_TRUST = 0.02, 0.9
_MOST_LIKELY = 0.6  # so that the EEG always has the larger say
_CONTEXT_CHARACTERS = 100


class Forecast(NamedTuple):
    """The completions, and each key's probability, or nothing where all are equally likely."""

    words: tuple[str, ...] = ()
    prior: tuple[float, ...] = ()


class Predictor:
    """Follows one spell of typing. It relies on the language only while that predicts well.

    Args:
        names: The keys of the first page.
        language: As for ``WordModel``, as is ``own``.
        others: The keys of the second page, whose letters words may have too.
    """

    def __init__(
        self,
        names: Sequence[str],
        language: str,
        own: Mapping[str, float] | None = None,
        others: Sequence[str] = (),
    ) -> None:
        self._names = names
        self._slots = [index for index, key in enumerate(page(names)) if key == BLANK]
        typed = (key.text for key in page([*others, *names]) if len(key.text) == 1)
        self._case = {ord(text.lower()[0]): text for text in typed if text not in (" ", *MARKS)}
        self.model = WordModel(language, "".join(map(chr, self._case)), own)
        self._trust, self._last_key = _MOST_TRUST, -1
        self._passed: dict[str, tuple[str, ...]] = {}  # the offers so far for this word, by text
        self._expected: tuple[FloatArray, FloatArray] | None = None

    def forecast(self, draft: Draft) -> Forecast:
        """What to show and to expect after this draft."""
        self._expected, model = None, self.model
        if draft.page != "first" or len(model.words) == len(MARKS):
            return Forecast()
        begun, text = draft.begun.lower(), draft.text[-_CONTEXT_CHARACTERS:]
        tokens = tokens_of(text[: len(text) - len(draft.begun)])
        chances, span = model.following(tokens), model.starting(begun)
        chances[span] /= chances[: -len(MARKS)].sum() or 1
        words = self._offer(chances, span, text, begun)
        offered = [model.numbers[word] for word in words]
        taken = iter(chances[offered] * (1 - _OVERLOOKED))
        chances[offered] *= _OVERLOOKED
        letters = self._letters(chances, span, tokens, begun, closed=draft.owes_space)
        shown = tuple(word.translate(self._case) for word in words)
        keys = page(self._names, shown)
        found = [next(taken, 0) if k.action == "word" else letters[k.text.lower()] for k in keys]
        even = np.array([key.action == "type" for key in keys], float)
        weighed = np.array(found) + even * _UNKNOWN * _PER_LETTER ** (len(begun) + 1)
        self._expected = weighed / (weighed.sum() or 1), even / (even.sum() or 1)
        return Forecast(shown, self._prior(keys, *self._expected))

    def heard(self, key: int) -> None:
        """Take note of the key that followed the last forecast."""
        self._last_key = key
        if self._expected is not None:
            language, chance = (float(each[key]) for each in self._expected)
            if whole := self._trust * language + (1 - self._trust) * chance:
                self._trust = min(max(self._trust * language / whole, _LEAST_TRUST), _MOST_TRUST)

    def _offer(self, chances: FloatArray, span: slice, text: str, begun: str) -> tuple[str, ...]:
        """The completions. Those passed over earlier in this word have their ``chances`` cut."""
        earlier = {text[: len(text) - back] for back in range(1, len(begun) + 1)}
        self._passed = {before: self._passed[before] for before in earlier & self._passed.keys()}
        for word in {word for words in self._passed.values() for word in words} - {begun}:
            chances[self.model.numbers[word]] *= _OVERLOOKED
        self._passed[text] = self._placed(self._likeliest(chances, span, begun))
        return self._passed[text]

    def _likeliest(self, chances: FloatArray, span: slice, begun: str) -> tuple[str, ...]:
        count = min(len(self._slots) + 1, span.stop - span.start)
        best = span.start + np.argpartition(-chances[span], count - 1)[:count] if count else []
        words = (self.model.words[n] for n in sorted(best, key=lambda n: (-chances[n], n)))
        return tuple(word for word in words if word != begun)[: len(self._slots)]

    def _placed(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """The least likely word goes on the key just selected, which is slow to select again."""
        if self._last_key not in self._slots:
            return words
        at = self._slots.index(self._last_key)
        return (*words[:-1][:at], *words[-1:], *words[:-1][at:])

    def _letters(
        self, chances: FloatArray, span: slice, tokens: list[str], begun: str, *, closed: bool
    ) -> dict[str, float]:
        """The chance of each next character, with the space and the marks that end a word."""
        following = self.model.letters[span, min(len(begun), LONGEST_WORD)]
        sums = np.bincount(following, chances[span], minlength=1)
        found = defaultdict(float, {chr(code): sums[code] for code in np.flatnonzero(sums)})
        marks = (self.model.following([*tokens, begun]) if begun else chances)[-len(MARKS) :]
        if begun:
            found |= dict(zip(MARKS, sums[0] * marks, strict=True))
            found[" "] = sums[0] * (1 - marks.sum())
        elif closed and tokens[-1] not in (START, ","):
            found |= dict(zip(MARKS, marks / (1 - marks.sum()), strict=True))
        elif not closed and len(tokens) > 1 and tokens[-1] in (START, ","):
            found[" "] = 1.0  # as likely as all the words, since it may have been typed already
        return found

    def _prior(
        self, keys: Sequence[Key], language: FloatArray, even: FloatArray
    ) -> tuple[float, ...]:
        fixed = np.array([_FIXED.get(key.action, _RARE) * (key.action != "type") for key in keys])
        mixed = fixed + self._trust * language + (1 - self._trust) * even
        top = int(mixed.argmax())
        mixed[top] = min(mixed[top], (mixed.sum() - mixed[top]) * _MOST_LIKELY / (1 - _MOST_LIKELY))
        return tuple(float(f"{chance:.3g}") for chance in mixed / mixed.sum())
