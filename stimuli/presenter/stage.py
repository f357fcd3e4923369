"""The presenter's frame loop."""

import contextlib
import gc
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stimuli.errors import StimulusError
from stimuli.flicker import luminance_frames
from stimuli.limits import Guard
from stimuli.orders import (
    Cut,
    Order,
    Report,
    Still,
    Stimulus,
    Trial,
    end_marker,
    phase_marker,
    still_marker,
    stimulus_end_marker,
    stimulus_marker,
)
from stimuli.presenter.playback import Playback
from stimuli.presenter.speaker import Speaker

if TYPE_CHECKING:
    from stimuli.presenter.window import Window

_REPAINT_S, _NAP_S = 0.5, 0.005  # of a picture that does not change
_LOADING_S = 60.0  # beyond the hint, at most


class Stage:
    """Performs orders in a window, and reports each change stamped just after its flip.

    ``interrupted`` says whether another order is waiting. Once Escape has been pressed the
    window stays black for good. Without vsync, ``paced`` keeps frames to a timer.
    """

    def __init__(
        self,
        window: "Window",
        guard: Guard,
        *,
        clock: Callable[[], float],
        report: Callable[[Report], None],
        interrupted: Callable[[], bool],
        paced: bool,
        speaker: Speaker | None = None,
    ) -> None:
        self._window, self._guard, self._display = window, guard, guard.display
        self._clock, self._report, self._interrupted = clock, report, interrupted
        self._paced, self._frame_s = paced, 1 / guard.display.refresh_hz
        self._still, self._shown_s, self._stopped = Still(), 0.0, False
        self._still_since_s, self._speaker = 0.0, speaker

    def perform(self, order: Order | Stimulus) -> None:
        """Show an order. A trial or a stimulus returns when it has ended, with the screen still."""
        if isinstance(order, Trial):
            self._trial(order)
        elif isinstance(order, Stimulus):
            self._stimulus(order)
        elif not self._stopped:
            self._window.pressed.clear()
            self._still_since_s = self._clock()
            self._announce(self._show(order), still_marker(order))

    def idle(self) -> None:
        """Between orders, watch the keys and repaint now and then."""
        repaint_s = _REPAINT_S if self._still.countdown_s is None else 0.1
        if self._cut() == "escape" and not self._stopped:
            self._stop()
        elif self._clock() - self._shown_s > repaint_s:
            self._show(self._still)
        pressed, self._window.pressed = self._window.pressed, []
        for key in (key for key in pressed if key in self._still.keys):
            self._announce(self._clock(), {"event": "key", "key": key})

    def _trial(self, trial: Trial) -> None:
        if refusal := self._guard.refusal(trial, self._clock()):
            self._announce(self._clock(), refusal)
            return
        self._window.load(trial.scene, self._display, self._guard.limits.max_red_share)
        cut = self._hold("cue", trial, trial.cue_s) or self._hold(
            "baseline", trial, trial.baseline_s
        )
        onset_s, frames = None, 0
        if not cut:
            gc.disable()
            try:
                onset_s, frames, cut = self._flicker(trial)
            finally:
                gc.enable()
        after = Still() if cut == "escape" else Still(scene=trial.scene, header=trial.header)
        end_s = self._show(after)
        flicker_s = 0.0 if onset_s is None else end_s - onset_s
        if frames:
            self._guard.spend(trial, flicker_s, end_s)
        dropped = max(0, round(flicker_s / self._frame_s) - frames)
        self._announce(end_s, end_marker(flicker_s, dropped, self._guard.exposure_s, cut))

    def _hold(self, event: str, trial: Trial, seconds: float) -> Cut | None:
        header = trial.cue_text if event == "cue" and trial.cue_text else trial.header
        until_s = None if seconds else -float("inf")
        while until_s is None or self._shown_s < until_s:
            if cut := self._cut():
                return cut
            self._window.draw_targets(self._window.still)
            self._window.draw_text(header, header=True)
            if trial.cue is not None:
                self._window.draw_outline(trial.cue, chosen=False)
            if trial.cue is not None and trial.fixation:
                self._window.draw_fixation(trial.cue)
            if self._display.photodiode:
                self._window.draw_patch(self._display, lit=False)
            self._flip()
            if until_s is None:
                until_s = self._shown_s + seconds - 1.5 * self._frame_s
                self._announce(self._shown_s, phase_marker(event, trial, self._display.refresh_hz))
        return None

    def _flicker(self, trial: Trial) -> tuple[float | None, int, Cut | None]:
        """The onset, the number of frames shown, and why it ended early if it did."""
        display, window = self._display, self._window
        count = int(trial.flicker_s * display.refresh_hz + 1e-6)
        values = window.targets.settings(luminance_frames(trial.scene, display.refresh_hz, count))
        marker = phase_marker("flicker", trial, display.refresh_hz)
        onset_s, frame, shown = None, 0, 0
        while frame < count:
            if cut := self._cut():
                return onset_s, shown, cut
            window.draw_targets(values[frame])
            window.draw_text(trial.header, header=True)
            if trial.cue is not None and trial.fixation:
                window.draw_fixation(trial.cue)
            if display.photodiode:
                window.draw_patch(display)
            self._flip()
            shown += 1
            if onset_s is None:
                onset_s = self._shown_s
                self._announce(onset_s, marker)
            # The clock picks the frame, so a dropped one does not shift the phase of the rest.
            frame = round((self._shown_s - onset_s) / self._frame_s) + 1
        return onset_s, shown, None

    def _stimulus(self, stimulus: Stimulus) -> None:
        speaker, playback, reason = self._speaker, None, ""
        cut: Cut | None
        with contextlib.ExitStack() as stack:
            try:
                if objection := self._guard.objection_to(stimulus):
                    raise StimulusError(objection)
                if stimulus.media:
                    width, height = (round(stimulus.size * px) for px in self._window.size_px)
                    playback = Playback(stimulus.media, (width, height), speaker)
                    stack.callback(playback.close)
                cut = self._hint(stimulus, playback) or self._play(stimulus, playback)
            except StimulusError as error:
                cut, reason = "refused", str(error)
            heard = speaker if playback and playback.sound is not None else None
            if heard:
                heard.stop()
            end = stimulus_end_marker(
                cut,
                reason,
                dropped_frames=playback.dropped_frames if playback else 0,
                sound_dropouts=heard.dropouts if heard else 0,
            )
        self._announce(self._show(Still()), end)
        if stimulus.tone and speaker:
            speaker.beep()

    def _hint(self, stimulus: Stimulus, playback: Playback | None) -> Cut | None:
        """It stays until the media are ready, and the sound's lead is part of it."""
        if cut := self._cut():
            return cut
        hint = Still(stimulus.hint if stimulus.hint_s else "")
        self._announce(self._show(hint), stimulus_marker("hint", stimulus))
        speaker = self._speaker_for(stimulus)
        until_s = self._shown_s + stimulus.hint_s - (speaker.lead_s if speaker else self._frame_s)
        while self._clock() < until_s or (playback and not playback.ready):
            if cut := self._cut():
                return cut
            if self._clock() > until_s + _LOADING_S:
                raise StimulusError(f"{stimulus.name} is too slow to load. Copy it to this disk.")
            time.sleep(_NAP_S)
            if self._clock() - self._shown_s > _REPAINT_S:
                self._show(hint)
        return None

    def _play(self, stimulus: Stimulus, playback: Playback | None) -> Cut | None:
        """The clock picks a clip's frame, so that a slow one does not part it from its sound."""
        window, frame_s, media = self._window, self._frame_s, stimulus.media
        if playback and (first := playback.frame_at(0)) is not None:
            window.load_frame(first)
        window.prepare_text(stimulus.text, header=True)
        marker, sound_s = stimulus_marker("stimulus", stimulus), None
        if (speaker := self._speaker_for(stimulus)) and playback and playback.sound is not None:
            sound_s = self._show(self._still) + math.ceil(speaker.lead_s / frame_s) * frame_s
            speaker.play(playback.sound, sound_s)
            while self._shown_s < sound_s - 1.5 * frame_s:
                self._show(self._still)
        self._draw_stimulus(stimulus)
        onset_s = self._shown_s
        delay = {} if sound_s is None else {"sound_delay_s": sound_s - onset_s}
        self._announce(onset_s, marker | delay)
        zero_s = onset_s if sound_s is None else sound_s  # even if the first flip was late
        end_s = zero_s + stimulus.seconds
        while self._shown_s < end_s - 1.5 * frame_s:
            if cut := self._cut():
                return cut
            if playback and media and media.fps:
                since_s = max(self._clock(), self._shown_s + 1.25 * frame_s) - zero_s
                if (frame := playback.frame_at(since_s)) is not None:
                    window.load_frame(frame)
            elif self._clock() < min(self._shown_s + _REPAINT_S, end_s - 4 * frame_s):
                time.sleep(_NAP_S)
                continue
            self._speaker_for(stimulus)
            self._draw_stimulus(stimulus)
        return None

    def _speaker_for(self, stimulus: Stimulus) -> Speaker | None:
        """The speaker, if the stimulus has sound, which it is never shown without."""
        if not (stimulus.media and stimulus.media.audible):
            return None
        if not (self._speaker and self._speaker.works):
            raise StimulusError("The sound output has stopped working. Reconnect it.")
        return self._speaker

    def _draw_stimulus(self, stimulus: Stimulus) -> None:
        window = self._window
        window.draw_blank()
        if stimulus.media and stimulus.media.kind != "sound":
            window.draw_frame(stimulus.size)
        else:
            window.draw_fixation(None)
        window.draw_text(stimulus.text, header=True)
        if self._display.photodiode:
            window.draw_patch(self._display)
        self._flip()

    def _show(self, still: Still) -> float:
        window, self._still = self._window, still
        if still.scene:
            window.load(still.scene, self._display, self._guard.limits.max_red_share)
            window.draw_targets(window.still)
            if still.chosen is not None:
                window.draw_outline(still.chosen, chosen=True)
        else:
            window.draw_blank()
        text, header = ("", still.text) if still.fixation else (still.text, still.header)
        if still.countdown_s is not None:
            left_s = math.ceil(still.countdown_s + self._still_since_s - self._clock())
            header = f"{header}  {left_s}".strip() if left_s > 0 else header
        window.draw_text(text)
        window.draw_text(header, header=True)
        if still.fixation:
            window.draw_fixation(None)
        if still.progress is not None:
            window.draw_progress(still.progress)
        if still.patch or self._display.photodiode:
            window.draw_patch(self._display, lit=still.patch)
        self._flip()
        return self._shown_s

    def _stop(self) -> None:
        self._stopped = True
        self._announce(self._show(Still()), {"event": "escape"})

    def _cut(self) -> Cut | None:
        self._window.read_keys()
        if self._window.escaped:
            return "escape"
        return "halted" if self._interrupted() else None

    def _flip(self) -> None:
        self._window.flip()
        if self._paced:
            time.sleep(-self._clock() % self._frame_s)
        self._shown_s = self._clock()

    def _announce(self, time_s: float, marker: dict[str, Any]) -> None:
        self._report(Report(time_s, marker))
