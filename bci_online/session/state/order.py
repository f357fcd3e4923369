"""An order of trials in which a label says nothing about the time in the session."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.session.state.entries import Item

_CANDIDATES = 3000
_CLOSE_ENOUGH = 0.005  # of the session, within which two orders' drifts count as equal


def listed(items: Sequence[Item], repeats: Sequence[int]) -> list[Item]:
    """The study's own order, round after round."""
    pairs = list(zip(items, repeats, strict=True))
    return [item for turn in range(max(repeats)) for item, count in pairs if count > turn]


def balanced(
    items: Sequence[Item], repeats: Sequence[int], used: Sequence[Sequence[str]], seed: int
) -> list[Item]:
    """Each label's trials spread evenly over the session.

    Labels with as many trials each come in rounds. Of many such orders, the one is taken with the
    fewest labels twice in a row, then with the least ``drift``, and then with each label in the
    places and after the labels where the orders ``used`` so far have had it least.
    """
    rng = np.random.default_rng([seed, 11])
    labels = list(dict.fromkeys(item.label for item in items))
    own: dict[str, list[Item]] = {label: [] for label in labels}
    for turn in range(max(repeats)):  # so that no stimulus comes again before its like have come
        for index in rng.permutation(len(items)):
            own[items[index].label] += [items[index]] * (repeats[index] > turn)
    trials = [item for label in labels for item in own[label]]
    codes = np.array([labels.index(item.label) for item in trials])
    turns = np.concatenate([np.arange(len(own[label])) for label in labels])
    places = (turns + rng.random((_CANDIDATES, len(trials)))) / np.bincount(codes)[codes]
    orders = places.argsort(axis=1)
    coded, seconds = codes[orders], np.array([item.seconds for item in trials])[orders]
    twice = (coded[:, 1:] == coded[:, :-1]).sum(axis=1)
    drifts = _drifts(coded, seconds)
    known = [[labels.index(label) for label in order] for order in used if {*order} <= {*labels}]
    best = np.lexsort((drifts, _wear(coded, known), drifts // _CLOSE_ENOUGH, twice))[0]
    return [trials[index] for index in orders[best]]


def drift(trials: Sequence[Item]) -> float:
    """How far any label's mean time lies from the middle, as a share of all the stimuli's time."""
    _, codes = np.unique([item.label for item in trials], return_inverse=True)
    return float(_drifts(codes[None], np.array([[item.seconds for item in trials]]))[0])


def _drifts(coded: IntArray, seconds: FloatArray) -> FloatArray:
    middles = (seconds.cumsum(axis=1) - seconds / 2) / seconds[0].sum()
    weights = (seconds * (coded == code) for code in np.unique(coded[0]))
    return np.asarray(np.max([abs(np.average(middles, 1, own) - 0.5) for own in weights], axis=0))


def _wear(coded: IntArray, used: Sequence[Sequence[int]]) -> IntArray:
    """For each order, how uneven the counts of labels by place, and of labels by the label before
    them, would be with it: the growth of their sum of squares."""
    count, length = coded.max() + 1, coded.shape[1]
    at, after = np.zeros((length, count), int), np.zeros((count, count), int)
    for order in used:
        at[np.arange(min(length, len(order))), order[:length]] += 1
        for pair in pairwise(order):
            after[pair] += 1
    steps = coded[:, :-1] * count + coded[:, 1:]
    pairs = [((after.ravel() + np.bincount(own, minlength=count**2)) ** 2).sum() for own in steps]
    return np.asarray(2 * at[np.arange(length), coded].sum(axis=1) + pairs)
