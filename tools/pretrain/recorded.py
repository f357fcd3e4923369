"""Real EEG to inject responses into. Only sets whose licence lets trained weights ship are read.

They are the first four people of Kalunga et al. 2016 (CC0), and PhysioNet's EEGMAT (Zyma et al.
2019) and EEGMMIDB (Schalk et al. 2004), both ODC-By. Each use takes other channels, another
reference and another speed, so that eight people stand for many.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.features import ALPHA_HZ
from bci_online.decoding.epochs import HARMONICS
from bci_online.errors import UserError
from bci_online.features.electrodes import posterior
from bci_online.recordings.reader import read
from tools.pretrain.synthetic import Random, alpha_mixing, background_eeg, log_uniform

_KALUNGA = "kalunga/s0[1-4]_*.fif"
_OPEN, _CLOSED = "states/eegmmidb*open.edf", "states/eegmmidb*closed.edf"
_EEGMAT = "states/eegmat*.edf"  # with the eyes closed
_TRIAL_S, _PIECE_S, _FLAT_END_S = 6.0, 2.0, 3.0
_ALPHA_SOURCES = 3


@dataclass(frozen=True, eq=False)
class _Recorded:
    eeg: FloatArray
    rate_hz: float

    def played(self, rng: Random, n: int, rate_hz: float, columns: FloatArray) -> FloatArray:
        """(n, mixtures) from anywhere, up to 15% faster or slower, and backwards at the end."""
        down = round(40 * self.rate_hz / rate_hz * rng.uniform(0.87, 1.15))
        eeg = signal.resample_poly(self.eeg @ columns, 40, down)
        there_and_back = np.vstack([eeg, eeg[-2:0:-1]])
        return there_and_back[(rng.integers(len(eeg)) + np.arange(n)) % len(there_and_back)]


def real_background(rng: Random, folder: Path, n: int, channels: int, rate_hz: float) -> FloatArray:
    """(n, channels) of someone's EEG, with a little synthetic noise to fill any stopped band."""
    sets = _load(folder, _KALUNGA) if rng.random() < 0.65 else _load(folder, _EEGMAT, _OPEN)
    fitting = [one for one in sets if one.eeg.shape[1] >= channels] or _load(folder, _OPEN)
    source = fitting[rng.integers(len(fitting))]
    each = np.eye(source.eeg.shape[1])[:, rng.permutation(source.eeg.shape[1])]
    referenced = len(each) > channels and rng.random() < 0.3
    eeg = source.played(rng, n, rate_hz, each[:, :channels] - referenced * each[:, -1:])
    steps = np.diff(eeg, axis=0).std()
    if rng.random() < 0.25:  # a cheap amplifier, or a restless person
        other = background_eeg(rng, n, channels, rate_hz)
        eeg += other * log_uniform(rng, 0.2, 1.5) * steps / np.diff(other, axis=0).std()
    return eeg + log_uniform(rng, 0.02, 0.3) * steps * rng.normal(size=eeg.shape)


def closed_eyes(rng: Random, folder: Path, eeg: FloatArray, rate_hz: float) -> FloatArray:
    """Real alpha with its harmonic, to add to this EEG. It has up to 40 times the EEG's own."""
    sets = _load(folder, _EEGMAT) if rng.random() < 0.6 else _load(folder, _CLOSED)
    source = sets[rng.integers(len(sets))]
    strongest, sizes, _ = np.linalg.svd(alpha_mixing(source.eeg, source.rate_hz))
    columns = (strongest / np.sqrt(sizes * sizes[0]))[:, :_ALPHA_SOURCES]
    waves = source.played(rng, len(eeg), rate_hz, columns)
    band = signal.butter(2, (ALPHA_HZ[0], rng.uniform(13, 26)), "band", fs=rate_hz, output="sos")
    waves = signal.sosfilt(band, waves, axis=0)
    mixing = rng.normal(size=(_ALPHA_SOURCES, eeg.shape[1])) @ alpha_mixing(eeg, rate_hz).T
    return waves @ mixing * log_uniform(rng, 0.7, 40) ** 0.5


@cache
def _load(folder: Path, *patterns: str) -> list[_Recorded]:
    paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    if not paths:
        raise UserError(f"{folder} has no {patterns[0]}. Give the folder of public recordings.")
    return [_read(path) for path in paths]


def _read(path: Path) -> _Recorded:
    """The posterior channels without drift or hum, and without any response to an LED."""
    recording = read(path)
    info, rate_hz = recording.info, recording.info.rate_hz
    columns = [info.eeg[i] for i in posterior([info.labels[column] for column in info.eeg])]
    eeg = np.vstack([chunk.samples[:, columns] for chunk in recording.blocks()])
    notches = [signal.tf2sos(*signal.iirnotch(hz, 50, rate_hz)) for hz in (50, 60)]
    sections = np.vstack([signal.butter(2, 1, "high", fs=rate_hz, output="sos"), *notches])
    eeg = signal.sosfiltfilt(sections, eeg[: -round(_FLAT_END_S * rate_hz)], axis=0)
    n, zero_s = round(_PIECE_S * rate_hz), next(recording.blocks()).times_s[0]
    taper = signal.windows.hann(n, sym=False)
    for marker in (one for one in recording.markers if one.text.endswith("Hz")):
        cycles = np.outer(HARMONICS, np.arange(n)) * float(marker.text[:-2]) / rate_hz
        waves, first = np.exp(2j * np.pi * cycles), round((marker.time_s - zero_s) * rate_hz)
        original = eeg.copy()
        for at in range(
            max(0, first), min(first + round(_TRIAL_S * rate_hz), len(eeg) - n), n // 2
        ):
            amplitudes = waves.conj() @ original[at : at + n] / n
            eeg[at : at + n] -= 2 * taper[:, None] * (waves.T @ amplitudes).real
    return _Recorded(eeg / eeg.std(), rate_hz)
