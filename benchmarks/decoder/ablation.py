"""What each part of the decoder contributes, by taking it away."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop import background, decoder
from bci_online.decoding.entropy_drop.features import DropFeatures
from benchmarks.decoder import ours
from benchmarks.decoder.protocols import Fold, Row

ROWS = [Row("openvep", 1, 1), Row("openvep", 1, 8), Row("kalunga", 1, 0), Row("kalunga", 1)]
ROWS += [Row("kalunga", 1, rest=True)]


def _plain_sum(found: DropFeatures) -> tuple[FloatArray, float]:
    """The summed entropy drop alone, taken as log odds."""
    return found.drop, float(np.logaddexp.reduce(found.drop) - np.log(len(found.drop)))


WITHOUT = {
    "whitening in time": partial(patch.object, background, "_MOST_WEIGHTS", 0),
    "templates": partial(patch.object, decoder, "phase_is_known", lambda *_: False),
    "directions from unlabelled EEG": partial(
        patch.object, background.Background, "directions", lambda *_: None
    ),
    "the DBN": partial(patch.object, decoder, "weigh", _plain_sum),
}


def table() -> Iterator[list[str]]:
    """Accuracy in %, with the mean probability that was claimed for the answers in brackets."""
    yield ["Accuracy, % (said)", *map(str, ROWS)]
    yield ["Everything", *_cells(ours.pooled(ROWS))]
    for part in WITHOUT:
        yield [f"Without {part}", *_cells(ours.pooled(ROWS, partial(_answers, part=part)))]


def _answers(fold: Fold, rows: list[Row], part: str) -> ours.Answers:
    with WITHOUT[part]():
        return ours.answers(fold, rows)


def _cells(found: ours.Answers) -> list[str]:
    means = [np.mean([(a.right, a.probability) for a in own], axis=0) for own in found.values()]
    return [f"{100 * right:.1f} ({100 * said:.0f})" for right, said in means]
