"""What a presenter can be told to show, and the markers in which it says what it showed."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from stimuli.interface import Scene

if TYPE_CHECKING:
    from stimuli.media.files import Media

Cut = Literal["halted", "escape", "limit", "refused"]


@dataclass(frozen=True)
class Trial:
    """A cue, a still baseline, then flicker. The next order, if it comes early, ends it.

    Trials with different ``block`` numbers need a rest between them, unless they have the same
    ``stretch``, which numbers the trials from one rest to the next. ``free`` marks free use,
    which has its own limit. ``header`` is a line of text along the top, whose place ``cue_text``
    takes during the cue. With ``fixation`` the cued target keeps a mark through the flicker.
    """

    scene: Scene
    cue: int | None
    cue_s: float
    baseline_s: float
    flicker_s: float
    block: int = 0
    free: bool = False
    header: str = ""
    cue_text: str = ""
    stretch: int | None = None
    fixation: bool = False

    @property
    def group(self) -> int:
        """Trials that share this need no rest between them."""
        return self.block if self.stretch is None else self.stretch


@dataclass(frozen=True)
class Still:
    """A picture without flicker: a message, or a scene with the ``chosen`` target marked.

    It can have a ``fixation`` mark in the middle, with its text moved to the top. It can count
    down ``countdown_s``, and show a bar that is filled to the share ``progress``. The
    participant's presses of ``keys`` are reported.
    """

    text: str = ""
    scene: Scene | None = None
    chosen: int | None = None
    header: str = ""
    patch: bool = False
    fixation: bool = False
    countdown_s: float | None = None
    progress: float | None = None
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stimulus:
    """A hint, then a clip, a sound, a picture or a timed task. The next order ends it early.

    ``trial``, ``name``, ``label`` and the label's ``code``, from 1, are for the markers. ``text``
    stays along the top. A picture fills the share ``size`` of the screen, and without one there is
    a fixation mark. With ``tone`` the end is heard, for someone whose eyes are closed.
    """

    trial: int
    name: str
    label: str
    code: int
    seconds: float
    hint: str = ""
    hint_s: float = 0.0
    text: str = ""
    media: "Media | None" = None
    size: float = 1.0
    tone: bool = False


Order = Trial | Still


class Report(NamedTuple):
    """A marker, as a JSON object, and the time of the flip that it describes."""

    time_s: float
    marker: dict[str, Any]


def phase_marker(event: str, trial: Trial, refresh_hz: float) -> dict[str, Any]:
    """The marker at the start of a trial's "cue", "baseline" or "flicker"."""
    marker: dict[str, Any] = {"event": event, "block": trial.block, "cue": trial.cue}
    if event != "flicker":
        return marker
    scene = trial.scene
    return marker | {
        "cue_hz": None if trial.cue is None else scene.frequencies_hz[trial.cue],
        "frequencies_hz": list(scene.frequencies_hz),
        "phases_deg": list(scene.phases_deg),
        "interface": asdict(scene.interface) | dict(scene.own_factors),
        "waveform": scene.arrangement.waveform,
        "refresh_hz": refresh_hz,
        "planned_s": trial.flicker_s,
        "free": trial.free,
        "labels": list(scene.labels),
    }


def end_marker(
    flicker_s: float, dropped_frames: int, exposure_s: float, cut: Cut | None, reason: str = ""
) -> dict[str, Any]:
    """The marker that ends every trial, however it went."""
    return {
        "event": "end",
        "flicker_s": flicker_s,
        "dropped_frames": dropped_frames,
        "exposure_s": exposure_s,
        "cut": cut,
        "reason": reason,
    }


def stimulus_marker(event: str, stimulus: Stimulus) -> dict[str, Any]:
    """The marker at the first flip of a "hint", or of the "stimulus" itself."""
    named = {key: getattr(stimulus, key) for key in ("trial", "name", "label", "code")}
    return {"event": event, **named, "planned_s": stimulus.seconds}


def stimulus_end_marker(
    cut: Cut | None, reason: str = "", *, dropped_frames: int = 0, sound_dropouts: int = 0
) -> dict[str, Any]:
    """The marker at the flip that ends every stimulus, however it went."""
    faults = {"dropped_frames": dropped_frames, "sound_dropouts": sound_dropouts}
    return {"event": "stimulus_end", **faults, "cut": cut, "reason": reason}


def still_marker(still: Still) -> dict[str, Any]:
    """The marker at the first flip of a still picture."""
    return {"event": "still", "text": still.text, "chosen": still.chosen, "patch": still.patch}
