"""Following a recording or a live stream from one target marker to the next."""

from bisect import insort
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bci_online.decoding.flicker import Flicker
from bci_online.decoding.online.decoder import OnlineDecoder
from bci_online.errors import UserError
from bci_online.recordings.targets import TargetsFile
from bci_online.streams.signal import Marker, Source

Notify = Callable[[str], None]

_LEAST_SHARE = 0.5  # of a window; with less, its trial is left out
_MOST_TEXTS = 1000  # kept for the message that no marker matches


@dataclass(frozen=True)
class Cue:
    """A target's marker, or the rest marker with no ``target``. It is decoded on ``window_s``."""

    onset_s: float
    marker: str
    target: int | None
    window_s: float


def flicker_of(targets: TargetsFile) -> Flicker:
    """What a targets file says was shown."""
    places = [(t.column, t.row) for t in targets.targets]
    grid = tuple((x, y) for x, y in places if x is not None and y is not None)
    return Flicker(
        tuple(target.frequency_hz for target in targets.targets),
        tuple(target.phase_deg for target in targets.targets),
        targets.waveform,
        targets.refresh_hz,
        targets.phase_locked,
        grid if len(set(grid)) == len(places) else None,
    )


def cues(
    source: Source,
    targets: TargetsFile,
    decoder: OnlineDecoder,
    notify: Notify,
    confidence: float | None = None,
) -> Iterator[Cue]:
    """Push a source into a decoder, and pause at each marker once the decoder's window is in.

    With a ``confidence`` it pauses as soon as the decoder is that sure.
    What the decoder is told is the same whichever marker it was, so no label leaks.
    """
    flicker = flicker_of(targets)
    decoder.require(flicker)
    waiting: deque[Marker] = deque()
    others: Counter[str] = Counter()
    matched = found = 0

    def is_clear(onset_s: float, recorded_s: float) -> bool:
        sure = confidence and decoder.decide_when_sure(
            onset_s, flicker, max_window_s=decoder.window_s, confidence=confidence
        )
        return sure.window_s <= recorded_s + 0.02 if sure else False

    def due(ended: bool) -> Iterator[Cue]:
        nonlocal found
        while waiting:
            whole = ended or decoder.has_window(waiting[0].time_s)
            if not whole and confidence is None:
                return
            window_s = decoder.recorded_s(waiting[0].time_s)
            if window_s and is_clear(waiting[0].time_s, window_s):
                window_s = decoder.window_s
            elif not whole:
                return
            marker = waiting.popleft()
            if window_s >= _LEAST_SHARE * decoder.window_s:
                found += 1
                index = targets.markers.index(marker.text)
                target = index if index < len(flicker) else None
                yield Cue(marker.time_s, marker.text, target, window_s)
                decoder.note_flicker(marker.time_s, targets.stop_s, flicker)

    for item in source.feed():
        if not isinstance(item, Marker):
            decoder.push(item)
        elif known := targets.match(item.text):
            insort(waiting, Marker(item.time_s, known), key=lambda marker: marker.time_s)
            matched += 1
        elif item.text in others or len(others) < _MOST_TEXTS:
            others[item.text] += 1
        yield from due(ended=False)
        if waiting and confidence is None:
            decoder.prepare(waiting[0].time_s, flicker)
    yield from due(ended=True)
    if not matched:
        raise UserError(f"{source.info.name}: {targets.no_match_error(others.elements())}")
    if not found:
        raise UserError(
            f"{source.info.name} has no EEG after any of its {matched} target markers. Check that "
            "markers and EEG share a clock, and start_s and stop_s in the targets file."
        )
    if found < matched:
        notify(f"{source.info.name}: left out {matched - found} trial(s) whose EEG is missing.")
