"""What each part of the decoder contributes, by taking it away."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.dbn.network import Network
from bci_online.decoding.entropy_drop import background, decoder
from bci_online.decoding.entropy_drop.features import DropFeatures
from bci_online.jobs import workers
from benchmarks.decoder import few_channels, ours, paced, resting
from benchmarks.decoder.protocols import Fold, Row, folds

ROWS = [Row("openvep", 1, 1), Row("openvep", 1, 8), Row("kalunga", 1, 0), Row("kalunga", 1)]
ROWS += [Row("kalunga", 1, rest=True)]


def _plain_sum(found: DropFeatures) -> tuple[FloatArray, float]:
    """The summed entropy drop alone, taken as log odds."""
    return found.drop, float(np.logaddexp.reduce(found.drop) - np.log(len(found.drop)))


@cache
def _linear_layer() -> Network:
    """What ``tools.pretrain --linear`` made of the shipped network's examples."""
    with np.load(Path(__file__).with_name("linear.npz")) as arrays:
        return Network.from_arrays(arrays)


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


def network_table() -> Iterator[list[str]]:
    """The DBN beside a linear layer with the same inputs, examples and loss. Nothing is calibrated
    but openvep, and both have the same thresholds."""
    rows = [Row("openvep", 1, 1), Row("kalunga", 1, 0)]
    yield [
        *("Network", *(f"{row}, % (said)" for row in rows), "ganglion, 1 s, %"),
        *("kalunga attempts right in time, %", "False commands a minute, eyes open", "Eyes closed"),
        "Simulated attempts in the alpha band, %",
    ]
    ganglion = few_channels.recordings("ganglion", range(4))
    for title, network in (("DBN", decoder.shipped_network), ("Linear", _linear_layer)):
        with patch.object(decoder, "shipped_network", network), workers(1):
            few = np.hstack([few_channels.as_stream(trials, "dbn") for trials in ganglion])
            attempts = sum((paced.kalunga(fold, 0) for fold in folds("kalunga")), paced.Tally())
            opened, closed, simulated = resting.totals(resting.sittings(resting.FOUR, False))
            cells = [*_cells(ours.pooled(rows)), f"{100 * few.mean():.1f}", attempts.cells[0]]
        yield [title, *cells, opened.false_rate, closed.false_rate, simulated.cells[0]]


def _answers(fold: Fold, rows: list[Row], part: str) -> ours.Answers:
    with WITHOUT[part]():
        return ours.answers(fold, rows)


def _cells(found: ours.Answers) -> list[str]:
    means = [np.mean([(a.right, a.probability) for a in own], axis=0) for own in found.values()]
    return [f"{100 * right:.1f} ({100 * said:.0f})" for right, said in means]
