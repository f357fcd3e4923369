"""A saved calibration: its filtered trials, from which the decoder is refitted on loading."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from bci_online import lab_code
from bci_online.decoding.calibrated import CalibratedDecoder
from bci_online.decoding.entropy_drop.background import MOST_CHANNELS
from bci_online.decoding.entropy_drop.person import background_of, in_one_unit
from bci_online.decoding.epochs import Epoch, Window
from bci_online.decoding.flicker import DECODERS, Flicker
from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_label
from bci_online.features.filters import decimation
from bci_online.files import save_arrays

FORMAT, VERSION = "bci-online SSVEP model", 1
MOST_VALUES = 200_000_000  # samples × channels
_TRIALS_TO_CHOOSE_BY = 200
_RATE_TOLERANCE = 0.002


@dataclass(frozen=True, eq=False)
class Model:
    """``labels`` are the trials' channels, and ``rate_hz`` is the amplifier's.

    A lab's own decoder is imported from ``code_folder``, which a loaded model does not have.
    """

    name: str
    labels: tuple[str, ...]
    rate_hz: float
    mains_hz: float | None
    trials: tuple[Epoch, ...] = ()
    code_folder: Path | None = None

    @cached_property
    def decoder(self) -> CalibratedDecoder:
        """The decoder, fitted on first use."""
        decoder = CalibratedDecoder(self.name, self.labels, self.mains_hz, self.code_folder)
        decoder.fit(self.trials)
        return decoder

    def __getstate__(self) -> dict[str, Any]:
        """A copy, such as another process gets, fits its own decoder."""
        return {key: value for key, value in vars(self).items() if key != "decoder"}

    @property
    def rest_share(self) -> float:
        """The share of the cued trials in which no target was attended."""
        resting = [trial.cued is None for trial in self.trials if not trial.inferred]
        return sum(resting) / max(1, len(resting))

    def columns_in(
        self, labels: Sequence[str], rate_hz: float, source: str, own: str = "The model"
    ) -> list[int]:
        """Where the model's channels are among ``labels``. Refuses data that do not match."""
        if abs(rate_hz / self.rate_hz - 1) > _RATE_TOLERANCE:
            raise UserError(
                f"{own} has EEG at {self.rate_hz:g} Hz, but {source} is at {rate_hz:g} Hz. "
                "Train and decode on recordings of one rate."
            )
        free: list[str | None] = [_spelling(label) for label in labels]
        columns, missing = [], []
        for label in self.labels:
            if _spelling(label) in free:
                columns.append(free.index(_spelling(label)))
                free[columns[-1]] = None
            else:
                missing.append(label)
        if missing:
            raise UserError(
                f"{own} uses the channels {', '.join(missing[:12])}, which {source} lacks: it "
                f"has {', '.join(labels[:12])}{' and more' * (len(labels) > 12)}. "
                "Train and decode on recordings with the same channels."
            )
        return columns

    @classmethod
    def joined(cls, named: Sequence[tuple[str, Self]], name: str) -> Self:
        """The trials of several models, on the first one's useful channels."""
        first = named[0][1]
        trials = [
            trial.on(columns)
            for source, model in named
            for columns in [first.columns_in(model.labels, model.rate_hz, source, named[0][0])]
            for trial in model.trials
        ]
        if sum(trial.window.padded.size for trial in trials) > MOST_VALUES:
            raise UserError(
                f"The trials hold over {MOST_VALUES:,} samples × channels. Train on fewer files."
            )
        trials, labels = in_one_unit(trials), first.labels
        if trials:
            useful = _worth_keeping(trials)
            trials, labels = [t.on(useful) for t in trials], tuple(labels[c] for c in useful)
        return replace(first, name=name, labels=labels, trials=tuple(trials))

    def for_flicker(self, flicker: Flicker, name: str, folder: Path | None = None) -> Self:
        """The model for decoder ``name``, with these targets numbered as ``flicker`` has them."""
        wanted, trials = _identities(flicker), []
        for trial in self.trials:
            own = _identities(trial.flicker)
            if trial.flicker != flicker and sorted(own) == sorted(wanted):
                cued = None if trial.cued is None else wanted.index(own[trial.cued])
                trial = replace(trial, flicker=flicker, cued=cued)
            trials.append(trial)
        unchanged = (name, folder, tuple(trials)) == (self.name, self.code_folder, self.trials)
        return (
            self
            if unchanged
            else replace(self, name=name, trials=tuple(trials), code_folder=folder)
        )

    def save(self, path: Path | str) -> None:
        """Write a NumPy archive with no pickle in it. An existing file is never replaced."""
        flickers = list(dict.fromkeys(trial.flicker for trial in self.trials))
        header = {
            "format": FORMAT,
            "version": VERSION,
            "decoder": self.name,
            "channels": self.labels,
            "rate_hz": self.rate_hz,
            "mains_hz": self.mains_hz,
            "flickers": [asdict(flicker) for flicker in flickers],
            "trials": [
                {
                    "flicker": flickers.index(trial.flicker),
                    "cued": trial.cued,
                    "rows": len(trial.window.padded),
                    "first": trial.window.first,
                    "unbroken": trial.window.unbroken,
                    "inferred": trial.inferred,
                }
                for trial in self.trials
            ],
        }
        rows = [np.empty((0, len(self.labels))), *(trial.window.padded for trial in self.trials)]
        text = json.dumps(header, default=lambda number: number.item())
        save_arrays(Path(path), {"header": text, "samples": np.concatenate(rows, dtype=np.float32)})

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read what ``save`` wrote."""
        if not Path(path).is_file():
            raise UserError(f"There is no model file {path}. Make one with `bci-online train`.")
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > 5 * MOST_VALUES:
                    raise ValueError("too large")
            with np.load(path) as arrays:
                header = json.loads(str(arrays["header"]))
                if header["format"] == FORMAT and header["version"] != VERSION:
                    raise UserError(
                        f"{path} is a model of version {header['version']}, and this program reads "
                        f"version {VERSION}. Update bci-online, or train the model again."
                    )
                return cls._from(header, arrays["samples"].astype(float))
        except UserError:
            raise
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
            raise UserError(
                f"{path} is not an SSVEP model, or is damaged. Make one with `bci-online train`."
            ) from None

    @classmethod
    def _from(cls, header: dict[str, Any], samples: Any) -> Self:
        flickers = [Flicker(**fields) for fields in header["flickers"]]
        rate_hz, labels = float(header["rate_hz"]), tuple(map(str, header["channels"]))
        trials, at = [], 0
        for entry in header["trials"]:
            padded, at = samples[at : at + entry["rows"]], at + entry["rows"]
            window = Window(
                padded, rate_hz / decimation(rate_hz), entry["first"], entry["unbroken"]
            )
            inferred = bool(entry.get("inferred"))
            trials.append(Epoch(window, flickers[entry["flicker"]], entry["cued"], inferred))
        whole = samples.shape == (at, len(labels)) and np.isfinite(samples).all()
        cued = all(t.cued in (None, *range(len(t.flicker))) and len(t.window) > 1 for t in trials)
        known = header["decoder"] in DECODERS or lab_code.is_reference(header["decoder"])
        if header["format"] != FORMAT or not (whole and cued and known):
            raise ValueError("inconsistent")
        return cls(header["decoder"], labels, rate_hz, header["mains_hz"], tuple(trials))


def _worth_keeping(trials: Sequence[Epoch]) -> Sequence[int]:
    """The channels that ever hold a signal or, of many, the most useful."""
    alive = np.any([trial.window.difference_power for trial in trials], axis=0)
    if len(alive) > MOST_CHANNELS:
        return background_of(trials[:: 1 + len(trials) // _TRIALS_TO_CHOOSE_BY]).useful
    return np.flatnonzero(alive).tolist()


def _spelling(label: str) -> str:
    return canonical_label(label) or label.strip().casefold()


def _identities(flicker: Flicker) -> list[tuple[float, float, bool]]:
    pairs = zip(flicker.frequencies_hz, flicker.phases_deg, strict=True)
    return [(round(hz, 2), round(phase) % 360, flicker.phase_locked) for hz, phase in pairs]
