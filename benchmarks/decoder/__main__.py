"""The tables of accuracy: python -m benchmarks.decoder [--only TABLE...] [--jobs N]."""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from bci_online.decoding.evaluation.comparison import Score
from bci_online.decoding.evaluation.offline import Decoded, Task, decode
from bci_online.decoding.online.cues import flicker_of
from bci_online.features.rates import accuracy_interval, itr_bits_per_min
from bci_online.jobs import each, workers
from benchmarks.decoder import ablation, drift, few_channels, ours, paced, resting, theirs
from benchmarks.decoder.peers import Peer
from benchmarks.decoder.protocols import DEVELOPMENT, Row, folds, print_table, recording

ROWS = [
    Row("openvep", 1, 1),
    Row("openvep", 1, 2),
    Row("openvep", 1, 8),
    Row("openvep", 0.5, 8),
    Row("kalunga", 1, 0),
    Row("kalunga", 1),
    Row("kalunga", 0.5, rest=True),
    Row("kalunga", 1, rest=True),
    Row("muse", 1),
]
_GAZE_SHIFT_S = 0.5
_SPELLERS = range(20)  # designs were compared on seeds from 100


def accuracy() -> Iterator[list[str]]:
    """Ours beside the best peer, with the ITR in brackets."""
    yield ["Accuracy, % (ITR, bit/min)", "Ours", "95% interval", "Held out", "Said", "Best peer"]
    with Peer() as peer:
        for row, answers in ours.pooled(ROWS).items():
            right = float(np.mean([answer.right for answer in answers]))
            held_out = np.mean([a.right for a in answers if a.group not in DEVELOPMENT])
            name, rival = theirs.best(peer, row)
            yield [
                str(row),
                f"**{_with_itr(right, row)}**",
                "{:.0f}-{:.0f}".format(*100 * np.array(accuracy_interval(right, len(answers)))),
                f"{100 * held_out:.1f}",
                f"{100 * np.mean([answer.probability for answer in answers]):.0f}",
                f"{_with_itr(rival, row)} {name}",
            ]


def stopping() -> Iterator[list[str]]:
    """A fixed window beside one that stops growing once the decoder is sure."""
    yield ["Calibrated on all other runs", "Confidence", "Accuracy, %", "Mean window, s", "ITR"]
    for dataset in ("openvep", "kalunga"):
        models = {fold: fold.model(None) for fold in folds(dataset)}
        for confidence in (None, 0.9, 0.7):
            trials: list[Decoded] = []
            for fold, model in models.items():
                task = Task(fold.targets, model=model, confidence=confidence, rest=False)
                trials += decode(recording(fold.tested), task)
            score = Score.of(trials, task.answers, _GAZE_SHIFT_S)
            figures = f"{score.accuracy or 0:.1%}"[:-1], f"{score.mean_window_s:.2f}"
            yield [dataset, str(confidence or "fixed"), *figures, f"{score.itr_bits_per_min:.0f}"]


def self_paced() -> Iterator[list[str]]:
    """Commands that the decoder gives in its own time."""
    yield [
        *("Self-paced", "Attempts right in time, %", "Commands right, %"),
        *("Median delay, s", "False commands per minute of rest"),
    ]
    for title, per_target in (("calibrated", None), ("no calibration", 0)):
        tallies = each(partial(paced.kalunga, per_target=per_target), folds("kalunga"))
        yield [f"kalunga, {title}", *sum(tallies, paced.Tally()).cells]
    for title, trials in (("calibrated on 4 other targets", 24), ("no calibration", 0)):
        tallies = each(partial(paced.speller, trials=trials), _SPELLERS)
        yield [f"Simulated 40 keys, {title}", *sum(tallies, paced.Tally()).cells]


def _with_itr(right: float, row: Row) -> str:
    answers = len(flicker_of(next(folds(row.dataset)).targets)) + row.rest
    itr = itr_bits_per_min(right, answers, row.window_s + _GAZE_SHIFT_S)
    return f"{100 * right:.1f} ({itr:.0f})"


def main() -> None:
    """Print the tables asked for, or all."""
    tables = {"accuracy": accuracy, "ablation": ablation.table}
    tables |= {"stopping": stopping, "paced": self_paced, "rest": resting.table}
    tables |= {"few": few_channels.table, "drift": drift.table, "lasting": drift.lasting}
    tables |= {"network": ablation.network_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables, nargs="+", default=tables)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    with workers(arguments.jobs), threadpool_limits(1):
        for name in arguments.only:
            print_table(tables[name]())


if __name__ == "__main__":
    main()
