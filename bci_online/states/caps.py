"""Critical bands and channels, read from a model's weights, and smaller caps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.dbn.network import Network
from bci_online.errors import UserError
from bci_online.features.bands import BANDS_HZ
from bci_online.states.classifiers import GRIDS, Fitter
from bci_online.states.dataset import Example, recordings, with_channels
from bci_online.states.evaluation import CapChooser, evaluate
from bci_online.states.folds import split
from bci_online.states.method import Method, has_level, pairs_for
from bci_online.states.model import Classifier, StateModel
from bci_online.states.names import Feature, Kind
from bci_online.states.scores import Scores
from bci_online.states.training import require_clean
from bci_online.states.validation import labelled
from bci_online.states.windows import channel_names

_SIX = ("FT7", "FT8", "T7", "T8", "TP7", "TP8")
PAPER_CAPS = {
    "paper4": _SIX[:4],
    "paper6": _SIX,
    "paper9": (*_SIX, "Fp1", "Fpz", "Fp2"),
    "paper12": (*_SIX, "C5", "C6", "CP5", "CP6", "P7", "P8"),
}
_KEPT_EACH_ROUND = 0.8


def importance(model: StateModel) -> FloatArray | None:
    """The mean absolute first-layer weight (channels, 5), or None for kNN, which has none.

    A pair's weight counts for both of its electrodes, and an electrode in no pair has NaN.
    The weights of a feature, its variability and its coupling are added.
    """
    return _importance(model.classifier, model.method, model.channels)


def ranking(weights: FloatArray, channels: Sequence[str]) -> dict[str, list[str]]:
    """The bands and the channels, each by falling importance."""
    used = np.flatnonzero(np.isfinite(weights[:, 0]))
    bands, rows = (np.argsort(-weights[used].mean(axis=axis)) for axis in (0, 1))
    return {
        "bands": [list(BANDS_HZ)[band] for band in bands],
        "channels": [channels[row] for row in used[rows]],
    }


def best_cap(examples: Sequence[Example], size: int) -> list[str]:
    """The ``size`` electrodes left when the least weighted are dropped, round by round.

    The weights are logistic regression's on plain DE. Give it training data only.
    """
    channels = list(examples[0].windows.channels)
    classes = sorted({example.label for example in examples})
    method = Method(Feature.DE, normalise=False, fluctuations=False)
    examples = [example for run in recordings(examples) for example in run]
    while len(channels) > size:
        data = labelled(with_channels(examples, channels), classes, method)
        require_clean(data, classes)
        classifier = Fitter().fit(Kind.LOGISTIC, data, GRIDS[Kind.LOGISTIC][1])
        weights = _importance(classifier, method, tuple(channels))
        assert weights is not None
        count = max(size, int(_KEPT_EACH_ROUND * len(channels)))
        kept = np.argsort(-(weights**2).sum(axis=1), kind="stable")[:count]
        channels = [channels[index] for index in sorted(kept)]
    return channels


def cap_chooser(cap: str, present: Sequence[str]) -> CapChooser:
    """From ``paper4``, ``best6`` or a list such as ``T7,T8``."""
    key = cap.strip().lower()
    if key.startswith("best") and key[4:].isdecimal():
        if not 1 <= int(key[4:]) <= len(present):
            raise UserError(f"There is no cap {cap}. Give best1 to best{len(present)}.")
        return partial(best_cap, size=int(key[4:]))
    typed = [name.strip() for name in cap.split(",") if name.strip()]
    known = {name.lower(): name for name in present}
    wanted = PAPER_CAPS.get(key) or [known.get(n.lower(), n) for n in channel_names(typed)]
    missing = [name for name in wanted if name not in present]
    if missing or not wanted:
        raise UserError(
            f"The recordings lack {', '.join(missing) or 'that cap'}; they have "
            f"{', '.join(present)}. Give some of those, {', '.join(PAPER_CAPS)}, or bestN."
        )
    return lambda _: list(dict.fromkeys(wanted))


def compare_caps(
    examples: Sequence[Example],
    kind: Kind,
    sizes: Sequence[int] | None = None,
    folds: int | None = None,
    notify: Callable[[str], None] = lambda _: None,
    *,
    method: Method | None = None,
    seed: int = 0,
) -> tuple[dict[str, Scores], dict[str, Sequence[str]], list[str]]:
    """Score all the electrodes, the paper's caps and the best cap of each size.

    Args:
        examples: Labelled recordings.
        kind: The classifier.
        sizes: Numbers of electrodes to search for; by default those of the paper's caps.
        folds: As the ``count`` of ``folds.split``.
        notify: Is told as each cap begins.
        method: The feature, smoothing and normalisation. Smaller caps, which may lack a feature's
            pairs, have DE in place of it.
        seed: Of the DBN.

    Returns:
        Each cap's scores, each cap's electrodes, and notes for the reader.
    """
    present = examples[0].windows.channels
    lacking = {name: [e for e in cap if e not in present] for name, cap in PAPER_CAPS.items()}
    sizes = sizes or [len(cap) for cap in PAPER_CAPS.values() if len(cap) < len(present)]
    names = [name for name, lack in lacking.items() if not lack] + [f"best{n}" for n in sizes]
    choosers = {"all": None} | {name: cap_chooser(name, present) for name in names}
    (_, parts), results, channels = split(examples, folds), {}, {}
    method = method or Method()
    reduced = replace(method, feature=Feature.DE) if pairs_for(method.feature, present) else method
    for name, cap in choosers.items():
        notify(f"Scoring the cap {name}")
        used = reduced if cap else method
        results[name] = evaluate(examples, parts, [kind], used, cap=cap, seed=seed)[kind]
        channels[name] = cap(examples) if cap else present
    notes = [f"{name} needs {', '.join(lack)}." for name, lack in lacking.items() if lack]
    notes.append("A best cap is scored as chosen in each training fold, and listed from all data.")
    return results, channels, notes


def _importance(
    classifier: Classifier, method: Method, channels: tuple[str, ...]
) -> FloatArray | None:
    if not isinstance(classifier.rule, Network):
        return None
    first = classifier.rule.weights[0]
    first = first.reshape(3 if method.fluctuations else 1, -1, 5, first.shape[1])
    weights = np.abs(first).mean(axis=3)
    if pairs := pairs_for(method.feature, channels):
        spread = np.full((len(channels), 5), np.nan)
        spread[pairs.first] = spread[pairs.second] = weights.sum(axis=0)
        return spread
    if not has_level(method, channels):
        return weights.sum(axis=0)
    # The inputs were each channel's departure from the scalp's mean, and that mean. Undo this, so
    # that a band that changes everywhere shows everywhere.
    scale = classifier.scale.reshape(len(first), -1, 5, 1)[0]
    per_nat = first[0] / scale
    pattern, level = per_nat[:-1], per_nat[-1]
    per_channel = pattern - pattern.mean(axis=0) + level / len(channels)
    fluctuations = weights[1:, :-1] + weights[1:, -1:] / len(channels)
    return np.abs(per_channel * scale[:-1]).mean(axis=2) + fluctuations.sum(axis=0)
