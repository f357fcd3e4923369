"""The live EEG as the console shows it: traces, spectrum, electrode quality and gaps."""

from typing import Any

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features.filters import CausalFilter, decimation
from bci_online.features.missing import bridged
from bci_online.features.response import finite_mean, power_at
from bci_online.session.config.amplifier import scored_columns
from bci_online.session.config.sections import AmplifierTable
from bci_online.streams import quality
from bci_online.streams.clock import find_breaks
from bci_online.streams.ring import RingBuffer
from bci_online.streams.signal import Chunk, SignalInfo

TRACES_PER_PAGE = 8
_BAND_HZ = (1.0, 45.0)
_SWEEP_S, _WIPED_S = 8.0, 0.25
_JUDGED_S = 4.0
_DOUBTFUL_UV = 100.0  # a channel that the session still uses is never shown as good above this
_SPECTRUM_WINDOW_S = 2.0
_CLOCK_S = 4.0  # of stamps before those that are searched for gaps
_SETTLED_S = 1.0  # a gap is told from a late burst only this long after it


class Scope:
    """Keeps a few seconds of one part's EEG. Little is computed until a browser asks."""

    def __init__(self, info: SignalInfo, table: AmplifierTable, top_hz: float) -> None:
        self.gaps = 0
        self._eeg, self._rate_hz, self._mains_hz = info.eeg, info.rate_hz, table.mains_hz
        self._labels = [info.labels[column] for column in info.eeg]
        self._scored = [info.eeg.index(column) for column in scored_columns(info, table)]
        self._gain = info.microvolts_per_unit or 1.0
        self._unit = "µV" if info.microvolts_per_unit else "units"
        self._microvolts_per_unit = 1.0 if info.microvolts_per_unit else None  # after the gain
        self._spectrum_hz = np.arange(2, min(top_hz, 0.48 * info.rate_hz), 0.25).tolist()
        self._filter = CausalFilter(
            info.rate_hz,
            mains_hz=table.mains_hz,
            band_hz=_BAND_HZ,
            factor=decimation(info.rate_hz, 120),
        )
        self._sweep = np.full((round(_SWEEP_S * self._filter.rate_hz), len(info.eeg)), np.nan)
        self._drawn = 0
        self._spacing = 0.0
        self.forget()

    def forget(self) -> None:
        """Start afresh after EEG that never reached the console, which is no gap in the session."""
        self._ring = RingBuffer(len(self._eeg), self._rate_hz, _JUDGED_S)
        self._searched = 0
        self._judged: tuple[int, dict[str, Any]] | None = None

    def push(self, chunk: Chunk) -> None:
        """Take in the next samples."""
        step = round(self._rate_hz)
        for start in range(0, len(chunk.times_s), step):
            eeg = chunk.samples[start : start + step, self._eeg] * self._gain
            self._ring.append(eeg, chunk.times_s[start : start + step])
            smooth = self._filter(eeg)
            self._sweep[self._rows(len(smooth))] = smooth
            self._drawn += len(smooth)
            self._count_gaps()

    def view(self, page: int | None) -> dict[str, Any] | None:
        """One page of traces, by default that of the scored channels; None at first."""
        if self._ring.count < _SPECTRUM_WINDOW_S * self._rate_hz:
            return None
        second = int(self._ring.count / self._rate_hz)
        if self._judged is None or self._judged[0] != second:
            self._judged = second, self._judge()
        pages = -(-len(self._eeg) // TRACES_PER_PAGE)
        page = self._scored[-1] // TRACES_PER_PAGE if page is None else page % pages
        shown = slice(page * TRACES_PER_PAGE, (page + 1) * TRACES_PER_PAGE)
        # The sweep overwrites itself in place, so that nothing on the page moves but its edge.
        traces = (self._sweep[:, shown] / self._spacing).clip(-0.95, 0.95)
        traces[self._rows(round(_WIPED_S * self._filter.rate_hz))] = np.nan
        return self._judged[1] | {
            "unit": self._unit,
            "page": page,
            "pages": pages,
            "per_page": TRACES_PER_PAGE,
            "labels": self._labels[shown],
            "rate_hz": self._filter.rate_hz,
            "spacing": self._spacing,
            "traces": _listed(traces.T, 2),
        }

    def _rows(self, count: int) -> Any:
        return (self._drawn + np.arange(count)) % len(self._sweep)

    def _count_gaps(self) -> None:
        settled = self._ring.count - round(_SETTLED_S * self._rate_hz)
        if settled - self._searched >= self._rate_hz:
            first = max(0, self._searched - round(_CLOCK_S * self._rate_hz))
            breaks = first + find_breaks(self._ring.stamps(first, self._ring.count), self._rate_hz)
            self.gaps += int(((breaks >= self._searched) & (breaks < settled)).sum())
            self._searched = settled

    def _judge(self) -> dict[str, Any]:
        count, rate_hz = self._ring.count, self._rate_hz
        eeg = self._ring.read(max(0, count - round(_JUDGED_S * rate_hz)), count)
        electrodes = quality.electrodes(eeg, rate_hz, self._mains_hz, self._microvolts_per_unit)
        spreads = [electrode.spread for electrode in electrodes]
        self._fit_spacing(float(np.median([spread for spread in spreads if spread] or [1.0])))
        with np.errstate(all="ignore"):  # a dead channel gives a hole in the plot
            scored = bridged(eeg[:, self._scored])
            power = power_at(scored, rate_hz, self._spectrum_hz, None, _SPECTRUM_WINDOW_S)
            decibels = 10 * np.log10(finite_mean(power, axis=1))
        return {
            "electrodes": [
                {
                    "label": label,
                    "spread": e.spread,
                    "fault": e.fault,
                    "doubtful": e.spread * (self._microvolts_per_unit or 0) > _DOUBTFUL_UV,
                    "scored": c in self._scored,
                }
                for c, (label, e) in enumerate(zip(self._labels, electrodes, strict=True))
            ],
            "spectrum_hz": self._spectrum_hz,
            "spectrum_db": _listed(decibels, 1),
        }

    def _fit_spacing(self, spread: float) -> None:
        """A round distance between traces, changed only when it is far out."""
        wanted = 7 * spread
        if not wanted / 2.5 < self._spacing < wanted * 2.5:
            self._spacing = float(f"{wanted:.0e}")


def _listed(values: FloatArray, digits: int) -> list[Any]:
    """Rounded for JSON, which has no NaN."""
    listed: list[Any] = np.where(np.isfinite(values), values.round(digits), np.array(None)).tolist()
    return listed
