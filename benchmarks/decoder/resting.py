"""False commands on real resting EEG, with the targets in and around the alpha band.

Each of the 15 recordings has half a minute with either eye open, with both open and with both
closed. One eye's is the background. Nothing flickered, so a response has to be simulated: to
calibrate on, and to show that the decoder is not merely deaf at these frequencies.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np
from scipy import signal

from bci_online.arrays import FloatArray
from bci_online.decoding.from_mne import eeg_info
from bci_online.decoding.online import Flicker, OnlineDecoder
from bci_online.jobs import each
from bci_online.simulation.borrowed import cross_spectra, spectrum_at
from bci_online.streams.signal import Chunk
from benchmarks.decoder.paced import Tally
from benchmarks.search.people import data


def _comb(first_hz: float, step_hz: float, count: int) -> Flicker:
    index = np.arange(count)
    return Flicker(tuple(first_hz + step_hz * index), tuple(90.0 * index % 360), refresh_hz=60.0)


FOUR, FORTY = _comb(8.5, 1.0, 4), _comb(8.0, 0.2, 40)
RECORDINGS = range(15)  # designs were compared on the even ones
_RATE_HZ, _MAINS_HZ, _CONDITION_S = 250.0, 60.0, 29.6
_TIMEOUT_S, _GAP_S = 15.0, 0.3
_CUED_S, _ATTEMPT_S, _PAUSE_S, _LATENCY_S = 3.0, 4.0, 0.6, 0.13
_STRENGTHS = (7.0, 5.0, 2.0)  # each harmonic's whitened response; the sum is Kalunga's median
_PATTERN = {"FCz": 0, "Oz": 1, "O1": 0.8, "O2": 0.8, "PO3": 0.5, "PO4": 0.5, "PO7": 0.4, "PO8": 0.4}


@cache
def _conditions(number: int) -> tuple[tuple[str, ...], dict[str, FloatArray]]:
    """The labels, and each condition's EEG (samples, channels) without the drift between them."""
    with np.load(data("rest") / "rest.npz") as file:
        drift = signal.butter(2, 0.5, "high", fs=_RATE_HZ, output="sos")
        eeg = signal.sosfiltfilt(drift, file["eeg_uv"][number].astype(float)).swapaxes(1, 2)
        return tuple(file["channels"].tolist()), dict(zip(file["conditions"], eeg, strict=True))


class _Sitting:
    """One recording's conditions, played to a decoder one after another."""

    def __init__(self, number: int) -> None:
        labels, self._eeg = _conditions(number)
        self.decoder = OnlineDecoder(eeg_info(labels, _RATE_HZ), mains_hz=_MAINS_HZ)
        self._pattern = np.array([_PATTERN[label] for label in labels], float)
        pieces = self._eeg["open"][:7000].reshape(14, 500, -1)
        self._noise, self._count = cross_spectra(pieces, _RATE_HZ, _MAINS_HZ), 0

    def play(self, condition: str) -> float:
        """Returns when it began."""
        return self._push(self._eeg[condition])

    def attend(self, condition: str, flicker: Flicker, seconds: float) -> list[tuple[float, int]]:
        """Play it with a response to one target after another. Returns onsets and targets."""
        eeg, count = self._eeg[condition].copy(), int(_CONDITION_S / (seconds + _PAUSE_S))
        trials = [(0.1 + i * (seconds + _PAUSE_S), 7 * i % len(flicker)) for i in range(count)]
        for onset_s, target in trials:
            since_s = np.arange(len(eeg)) / _RATE_HZ - onset_s - _LATENCY_S
            cycles = flicker.frequencies_hz[target] * since_s + flicker.phases_deg[target] / 360
            for harmonic, strength in enumerate(_STRENGTHS, 1):
                noise = spectrum_at(self._noise, harmonic * flicker.frequencies_hz[target])
                per_uv2 = (self._pattern @ np.linalg.solve(noise, self._pattern)).real
                wave = np.sin(2 * np.pi * harmonic * cycles) * (since_s > 0) * (since_s < seconds)
                eeg += np.outer(wave, self._pattern) * np.sqrt(4 * strength / per_uv2 / _RATE_HZ)
        start_s = self._push(eeg)
        return [(start_s + onset_s, target) for onset_s, target in trials]

    def rest(self, condition: str, flicker: Flicker) -> Tally:
        """Flicker as in free use: until a command or a timeout, and again after a short gap."""
        at_s, tally = self.play(condition), Tally()
        end_s = at_s + _CONDITION_S - 0.05
        while end_s - at_s > 1:
            command = self.decoder.self_paced(at_s, flicker, min(_TIMEOUT_S, end_s - at_s)).poll()
            assert command
            tally.false += command.target is not None
            tally.rest_s += command.window_s
            at_s += command.window_s + _GAP_S
        return tally

    def _push(self, eeg: FloatArray) -> float:
        times_s = (self._count + np.arange(len(eeg))) / _RATE_HZ
        self._count += len(eeg)
        self.decoder.push(Chunk(eeg, times_s))
        return float(times_s[0])


def sitting(
    number: int, flicker: Flicker, *, calibrated: bool, swapped: bool = False
) -> tuple[Tally, Tally, Tally]:
    """Rest with the eyes open, rest once they close, and then simulated attempts."""
    first, second = ("left eye", "right eye")[:: -1 if swapped else 1]
    person, attempts = _Sitting(number), Tally()
    person.decoder.learn_background(person.play(first), _CONDITION_S - 0.1)
    for onset_s, target in person.attend(second, FOUR, _CUED_S) if calibrated else ():
        person.decoder.learn(onset_s, _CUED_S, FOUR, target)
    opened, closed = person.rest("open", flicker), person.rest("closed", flicker)
    for onset_s, target in person.attend(first if calibrated else second, flicker, _ATTEMPT_S):
        command = person.decoder.self_paced(onset_s, flicker, _ATTEMPT_S).poll()
        assert command
        attempts.attempt(command, target)
    return opened, closed, attempts


def _both_ways(number: int, flicker: Flicker, calibrated: bool) -> list[Tally]:
    return totals(
        [sitting(number, flicker, calibrated=calibrated, swapped=s) for s in (False, True)]
    )


def sittings(flicker: Flicker, calibrated: bool) -> list[list[Tally]]:
    """Each recording's, played twice: with either eye's half minute as the background."""
    return list(each(partial(_both_ways, flicker=flicker, calibrated=calibrated), RECORDINGS))


def totals(found: Sequence[Sequence[Tally]]) -> list[Tally]:
    """Several sittings as one."""
    return [sum(column, Tally()) for column in zip(*found, strict=True)]


def table() -> Iterator[list[str]]:
    """Calibration is on the four targets, even before forty keys."""
    yield [
        *("False commands a minute", "Eyes open", "Eyes closed", "Held out, open / closed"),
        "Simulated attempts right in time, %",
    ]
    titles = {FOUR: "4 targets at 8.5-11.5 Hz", FORTY: "40 keys at 8-15.8 Hz"}
    for flicker, calibrated in product(titles, (False, True)):
        found = sittings(flicker, calibrated)
        whole, held = totals(found), totals(found[1::2])
        yield [
            f"{titles[flicker]}, {'calibrated' if calibrated else 'no calibration'}",
            *(tally.false_rate for tally in whole[:2]),
            " / ".join(tally.false_rate.split()[0] for tally in held[:2]),
            whole[2].cells[0],
        ]
