"""From a source's chunks to filtered windows, and the background that came before them."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.background import SEGMENT_S, Background, Flickering, Segment
from bci_online.decoding.entropy_drop.templates import LOCKED_S
from bci_online.decoding.epochs import Window, harmonics_hz, highest_hz, lead_samples
from bci_online.decoding.flicker import Flicker
from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_labels, posterior
from bci_online.features.filters import CausalFilter, decimation
from bci_online.features.missing import changes, mostly_flat
from bci_online.streams.ring import OverwrittenError, RingBuffer
from bci_online.streams.signal import Chunk, SignalInfo

LOWEST_RATE_HZ = 50.0
_MEMORY_BLOCKS = 60
_FORGETTING_S = 60.0
_ANCHOR_WEIGHT = 0.2
_REACH_S = 100.0  # how long after its onset a trial can still be read
_LATE_S = 0.5  # a sample stamped later than this lies beyond a gap
_END_S = 0.1
_BATCH_S = 2.0  # small chunks are filtered together, when they are needed or add up to this


def decoded_columns(info: SignalInfo) -> list[int]:
    """The EEG columns, less those that the labels place far from the visual cortex."""
    if not info.eeg:
        raise UserError(f'"{info.name}" has no EEG channel. Choose a recording or stream with one.')
    labels = [info.labels[column] for column in info.eeg]
    keep = set(posterior(labels))
    if not keep or len(labels) <= 8:
        return info.eeg
    if len(keep) < 4:
        keep |= {i for i, name in enumerate(canonical_labels(labels)) if name is None}
    return [info.eeg[i] for i in sorted(keep)]


def band_filter(rate_hz: float, mains_hz: float | None) -> CausalFilter:
    """The filter that every SSVEP decoder's input passes through."""
    if rate_hz < LOWEST_RATE_HZ:
        raise UserError(
            f"The EEG is sampled at {rate_hz:g} Hz, which is too slow for SSVEP. "
            f"Record at {LOWEST_RATE_HZ:g} Hz or more."
        )
    return CausalFilter(rate_hz, mains_hz=mains_hz, factor=decimation(rate_hz))


def require_rate(flicker: Flicker, rate_hz: float) -> None:
    """Refuse flicker that EEG of this rate cannot show."""
    if (hz := max(flicker.frequencies_hz)) >= (top_hz := highest_hz(rate_hz)):
        raise UserError(
            f"A target flickers at {hz:g} Hz, but EEG at {rate_hz:g} Hz is decoded only below "
            f"{top_hz:.0f} Hz. Check the targets' frequencies."
        )


class FrontEnd:
    """Holds the latest filtered samples of some columns. Indices count filtered samples."""

    def __init__(self, info: SignalInfo, columns: list[int], mains_hz: float | None) -> None:
        self._columns = np.array(columns)
        self._gain = info.microvolts_per_unit or 1.0
        self._filter = band_filter(info.rate_hz, mains_hz)
        self.rate_hz = self._filter.rate_hz
        self._clock = RingBuffer(0, info.rate_hz, _REACH_S)
        kept_s = _REACH_S + _MEMORY_BLOCKS * SEGMENT_S
        self._ring = RingBuffer(len(columns), self.rate_hz, kept_s)
        self._changed = RingBuffer(1, self.rate_hz, kept_s)  # 1 where the unfiltered EEG moved
        self._latest = np.zeros(len(columns))
        self._waiting: list[FloatArray] = []
        self._onsets: dict[float, tuple[int, float]] = {}
        self._block_length = round(SEGMENT_S * self.rate_hz)
        self._blocks: dict[int, Segment] = {}
        self._flickering: dict[int, list[Flickering]] = {}
        self._anchor: list[Segment] = []
        self._faulty: set[int] = set()
        self._backgrounds = lru_cache(maxsize=2)(self._background)
        self._has_gap = lru_cache(maxsize=8)(self._clock.has_gap)

    @property
    def count(self) -> int:
        """How many filtered samples have arrived."""
        return -(-self._clock.count // self._filter.factor)

    def push(self, chunk: Chunk) -> None:
        """Add the source's next samples."""
        self._clock.append(chunk.samples[:, :0], chunk.times_s)
        self._waiting.append(chunk.samples[:, self._columns])
        if self.count - self._ring.count > _BATCH_S * self.rate_hz:
            self.catch_up()

    def index_at(self, time_s: float) -> int | None:
        """The sample at a time, or None until it has arrived."""
        if time_s not in self._onsets:
            try:
                found = self._clock.locate(time_s)
            except OverwrittenError:
                found = 0, np.inf
            if found is None:
                return None
            if len(self._onsets) >= 256:
                del self._onsets[next(iter(self._onsets))]
            self._onsets[time_s] = found
        return (self._onsets[time_s][0] + self._filter.factor // 2) // self._filter.factor

    def recorded(self, time_s: float, most: int) -> int:
        """How many samples follow a time, up to ``most``, before any end or long gap."""
        onset, factor = self.index_at(time_s), self._filter.factor
        if onset is None or abs(self._onsets[time_s][1] - time_s) > _LATE_S:
            return 0
        if (stop := min(self.count, onset + most)) <= onset:
            return 0
        stamps_s = self._clock.stamps(onset * factor, (stop - 1) * factor + 1)[::factor]
        return int((stamps_s <= time_s + most / self.rate_hz + _LATE_S).sum())

    def window(self, onset: int, start_s: float, length_s: float) -> Window | None:
        """The window that starts ``start_s`` after sample ``onset``; None until it has arrived.

        Where the amplifier was mostly flat the window is zero, and not the filter's ringing.
        """
        first = round(start_s * self.rate_hz)
        start, stop = onset + first, onset + first + round(length_s * self.rate_hz)
        if stop > self.count:
            return None
        padded = self._read(start - lead_samples(self.rate_hz), stop)
        changed = self._changed.read(max(0, start), max(0, stop))[:, 0]
        if not changed.all() and mostly_flat(changed > 0):
            padded = np.zeros_like(padded)
        return Window(padded, self.rate_hz, first)

    def after(
        self, onset_s: float, start_s: float, offset_s: float, length_s: float, phase_matters: bool
    ) -> Window | None:
        """The window from ``start_s`` + ``offset_s`` after an onset; None until it has arrived.

        Where its phase matters, it says whether samples were lost since the onset.
        """
        if (onset := self.index_at(onset_s)) is None:
            return None
        window = self.window(onset, start_s + offset_s, length_s)
        if window is not None and phase_matters and offset_s < LOCKED_S:
            return replace(window, unbroken=self._unbroken(onset, window))
        return window

    def _unbroken(self, onset: int, window: Window) -> bool:
        """Whether no sample was lost between an onset and the end of its window."""
        factor, stop = self._filter.factor, onset + window.first + len(window)
        if stop <= onset:
            return True
        span = onset * factor, (stop - 1) * factor + 1
        # Usually the promptest stamps at both ends are equally late, which settles it cheaply.
        stamps_s, rate_hz = self._clock.stamps(*span), self._clock.rate_hz
        late_s, end = stamps_s - np.arange(len(stamps_s)) / rate_hz, round(_END_S * rate_hz)
        even = abs(late_s[:end].min() - late_s[-end:].min()) < max(1 / rate_hz, 0.003)
        return even or not self._has_gap(*span)

    def note_flicker(self, start: int, stop: int, flicker: Flicker, cued: int | None) -> None:
        """Keep the response to this flicker out of the background. ``cued`` may be unknown."""
        candidates_hz = harmonics_hz(flicker) if cued is None else harmonics_hz(flicker)[[cued]]
        for number in range(start // self._block_length, (stop - 1) // self._block_length + 1):
            begins = number * self._block_length
            first, last = max(start - begins, 0), min(stop - begins, self._block_length)
            spells = self._flickering.setdefault(number, [])
            if spells and np.array_equal((known := spells[-1]).candidates_hz, candidates_hz):
                known_stop = known.stop or self._block_length
                if first <= known_stop and known.start <= last:
                    first, last = min(first, spells.pop().start), max(last, known_stop)
            spells.append(Flickering(candidates_hz, first, last))
            self._blocks.pop(number, None)
        self._backgrounds.cache_clear()

    def anchor(self, window: Window) -> None:
        """Keep a stretch of rest in the background for good."""
        self._anchor = [Segment(part.samples, self.rate_hz) for part in window.split(SEGMENT_S)]
        self._backgrounds.cache_clear()

    def disregard(self, seconds: float) -> None:
        """Keep the latest EEG out of the background, because it is known to be faulty."""
        first = self.count - round(seconds * self.rate_hz)
        self._faulty |= {*range(first // self._block_length, self.count // self._block_length + 1)}
        self._backgrounds.cache_clear()

    def before(self, index: int, prior: Background | None) -> Background | None:
        """The whole blocks before a sample, if there are any."""
        return self._backgrounds(index // self._block_length, prior)

    def background(self, before: int, window: Window, prior: Background | None) -> Background:
        """The EEG up to sample ``before``. Where there is next to none, the window stands in."""
        found = self.before(before, prior)
        if found is None or not found.working(found.useful, window.difference_power):
            return Background([Segment(window.samples, self.rate_hz)], self.rate_hz, prior=prior)
        return found

    def _background(self, stop: int, prior: Background | None) -> Background | None:
        start = max(0, stop - _MEMORY_BLOCKS)
        for store in (self._blocks, self._flickering):
            for number in [n for n in store if n < start - _REACH_S / SEGMENT_S]:
                del store[number]
        numbers = [number for number in range(start, stop) if number not in self._faulty]
        blocks = [*self._anchor, *map(self._block, numbers)]
        ages_s = (stop - np.array(numbers)) * SEGMENT_S
        weights = np.r_[np.full(len(self._anchor), _ANCHOR_WEIGHT), np.exp(-ages_s / _FORGETTING_S)]
        return Background(blocks, self.rate_hz, weights, prior) if blocks else None

    def _block(self, number: int) -> Segment:
        if number not in self._blocks:
            samples = self._read(number * self._block_length, (number + 1) * self._block_length)
            self._blocks[number] = Segment(samples, self.rate_hz, self._flickering.get(number, ()))
        return self._blocks[number]

    def _read(self, start: int, stop: int) -> FloatArray:
        """Samples, with zeros for any before the first."""
        if stop > self._ring.count:
            self.catch_up()
        samples = self._ring.read(max(0, start), max(0, stop))
        return (
            samples if start >= 0 else np.pad(samples, ((stop - start - len(samples), 0), (0, 0)))
        )

    def catch_up(self) -> None:
        """Filter the samples that are waiting."""
        if not self._waiting:
            return
        samples, factor = np.concatenate(self._waiting, dtype=float), self._filter.factor
        self._waiting.clear()
        filtered = self._filter(samples) * self._gain
        first = (len(samples) - self._clock.count) % factor
        changed, self._latest = changes(samples[first::factor], self._latest)
        self._ring.append(filtered, unstamped := np.zeros(len(filtered)))
        self._changed.append(changed[:, None].astype(float), unstamped)
