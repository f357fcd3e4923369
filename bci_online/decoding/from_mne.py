"""MNE epochs and plain arrays, as the windows that decoders take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.epochs import SHORTEST_WINDOW_S, Window, lead_samples
from bci_online.decoding.online.front_end import band_filter
from bci_online.errors import UserError
from bci_online.features.missing import changes, mostly_flat
from bci_online.streams.signal import Kind, SignalInfo


@dataclass(frozen=True)
class Epoched:
    """``data`` is (epochs, channels, samples), and starts ``tmin_s`` after each onset."""

    data: FloatArray
    info: SignalInfo
    tmin_s: float
    event_id: dict[str, int]

    @classmethod
    def of(cls, epochs: Any, rate_hz: float | None, tmin_s: float) -> Self:
        """From MNE epochs, which state their own rate and start; a list of them; or an array."""
        if hasattr(epochs, "get_data"):
            info = epochs.info
            kinds = zip(epochs.ch_names, epochs.get_channel_types(), strict=True)
            labels = tuple(name for name, kind in kinds if kind == "eeg")
            if not labels:
                raise UserError('The epochs have no channel of type "eeg". Set the channel types.')
            data = 1e6 * epochs.get_data(picks=list(labels), verbose=False)
            data[:, [label in info["bads"] for label in labels]] = 0  # so that they count as flat
            return cls(data, eeg_info(labels, info["sfreq"]), epochs.tmin, epochs.event_id)
        if isinstance(epochs, list) and epochs and hasattr(epochs[0], "get_data"):
            parts = [cls.of(part, rate_hz, tmin_s) for part in epochs]  # as scikit-learn splits
            codes = {name: code for part in parts for name, code in part.event_id.items()}
            return replace(parts[0], data=np.concatenate([p.data for p in parts]), event_id=codes)
        data = np.asarray(epochs, float)
        if data.ndim != 3 or not data.size:
            raise UserError(f"The EEG has shape {data.shape}. Give (epochs, channels, samples).")
        if rate_hz is None:
            raise UserError("An array does not state its sampling rate. Give rate_hz.")
        labels = tuple(f"ch{number + 1}" for number in range(data.shape[1]))
        return cls(data, eeg_info(labels, rate_hz), tmin_s, {})

    def windows(
        self, columns: Sequence[int], mains_hz: float | None, start_s: float, stop_s: float | None
    ) -> list[Window]:
        """Each epoch filtered from its first sample, and cut from ``start_s`` to ``stop_s``.

        An epoch that is mostly flat there gives zeros, and not the filter's ringing.
        """
        band = band_filter(self.info.rate_hz, mains_hz)
        rate_hz, zero = band.rate_hz, round(self.tmin_s * self.info.rate_hz)
        skipped = -zero % band.factor  # so that the onset stays on a sample
        side_by_side = self.data[:, columns, skipped:].reshape(len(self.data) * len(columns), -1)
        filtered = band(side_by_side.T).reshape(-1, len(self.data), len(columns))
        zero = (zero + skipped) // band.factor
        first = max(zero, round(start_s * rate_hz))
        stop = len(filtered)
        if stop_s is not None:
            stop = min(stop, round(start_s * rate_hz) + round((stop_s - start_s) * rate_hz) - zero)
        if stop - (first - zero) < SHORTEST_WINDOW_S * rate_hz - 0.5:
            raise UserError(
                f"The epochs hold under {SHORTEST_WINDOW_S:g} s from start_s = {start_s:g} on. "
                "Give longer epochs, or check tmin_s."
            )
        for number, epoch in enumerate(self.data[:, columns, skipped :: band.factor]):
            changed, _ = changes(epoch.T, np.zeros(len(columns)))
            if mostly_flat(changed[first - zero : stop]):
                filtered[:, number] = 0
        padded = np.pad(filtered[:stop], ((lead_samples(rate_hz), 0), (0, 0), (0, 0)))
        return [Window(one.copy(), rate_hz, first) for one in padded[first - zero :].swapaxes(0, 1)]


def eeg_info(labels: tuple[str, ...], rate_hz: float) -> SignalInfo:
    """Channels that are all EEG, in µV."""
    kinds: list[Kind] = ["eeg"] * len(labels)
    return SignalInfo("the EEG", float(rate_hz), labels, tuple(kinds), 1.0)
