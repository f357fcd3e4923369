"""One estimate a second, by the same code from a file and from a live stream."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bci_online.errors import UserError
from bci_online.features.rejection import Fault
from bci_online.states.method import vectors
from bci_online.states.model import WRONG_UNIT_NATS, StateModel
from bci_online.states.names import Smoothing
from bci_online.states.units import Notify
from bci_online.states.windows import Windows, all_windows, stream_windows
from bci_online.streams.signal import Source

_WRONG_FOR_S = 10


@dataclass(frozen=True)
class StateEstimate:
    """The state in the second from ``onset_s``.

    A ``rejected`` second repeats the last estimate. Before any clean second, ``label`` is None.
    """

    onset_s: float
    label: str | None
    probabilities: dict[str, float]
    rejected: str | None


@dataclass(frozen=True)
class RatingEstimate(StateEstimate):
    """From a model of ratings: also the ``rating`` on its scale, or None where ``label`` is."""

    rating: float | None


def estimates(
    source: Source, model: StateModel, unit: str | None = None, notify: Notify = warnings.warn
) -> Iterator[StateEstimate]:
    """Each estimate as soon as its second has arrived; with the smoother, all at the end.

    Args:
        source: A recording or a live stream.
        model: From ``load_model`` or ``Trainer.model``.
        unit: "uV", "mV" or "V", in place of the unit that the source states.
        notify: Is told of a unit that had to be guessed.
    """
    model.check(source.info)
    batches: Iterable[Windows]
    if model.method.smoothing == Smoothing.SMOOTHER:
        batches = [all_windows(source, unit, notify).pick(model.channels)]
        _check_level(batches[0].level, model, source.info.name)
    else:
        batches = _seconds(source, model, unit, notify)
    tracker = model.tracker()
    for windows in batches:
        track = tracker(vectors(windows, model.method))
        for row, chances in enumerate(model.probabilities(track)):
            label, named = model.verdict(chances) if track.ready[row] else (None, {})
            reason = fault.name.lower() if (fault := Fault(windows.faults[row])) else None
            onset_s = round(float(windows.onsets_s[row]), 3)
            if model.scale is None:
                yield StateEstimate(onset_s, label, named, reason)
            else:
                rating = round(float(model.scale.rating(chances)), 4) if label else None
                yield RatingEstimate(onset_s, label, named, reason, rating)


def tally(found: Sequence[StateEstimate], classes: Sequence[str]) -> tuple[dict[str, int], int]:
    """The seconds in each of the ``classes``, and how many of all the seconds were rejected."""
    if not found:
        raise UserError("There was under a second of EEG, so there is no estimate.")
    seconds = {name: sum(one.label == name for one in found) for name in classes}
    return seconds, sum(one.rejected is not None for one in found)


def _seconds(
    source: Source, model: StateModel, unit: str | None, notify: Notify
) -> Iterator[Windows]:
    """Single windows. One on another scale than the model's is rejected, never classified."""
    wrong = right = 0
    level = np.nan
    for windows in stream_windows(source, unit, notify):
        for row in range(len(windows)):
            second = windows[row : row + 1].pick(model.channels)
            excess = second.level - model.level
            if abs(excess) <= WRONG_UNIT_NATS:
                right += 1
            elif second.clean[0]:
                second.faults[0] = Fault.MOVEMENT if excess > 0 else Fault.FLAT
                wrong, level = wrong + 1, second.level
            if wrong == _WRONG_FOR_S and not right:
                _check_level(level, model, source.info.name)
            yield second
    if not right:
        _check_level(level, model, source.info.name)


def _check_level(level: float, model: StateModel, name: str) -> None:
    if abs(level - model.level) > WRONG_UNIT_NATS:
        raise UserError(
            f'"{name}" has {np.exp(level - model.level):.2g} times the amplitude of the EEG that '
            "the model learnt from. Check the electrodes, or give the true unit with --unit."
        )
