"""Bounds on exposure to flicker. They do not make flicker safe for a photosensitive person."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from stimuli import layout
from stimuli.display import Display
from stimuli.interface import Scene
from stimuli.orders import Stimulus, Trial, end_marker

MIN_STILL_S = 0.5  # before each cued trial, so that trials cannot join up
_SLACK_S = 0.02


@dataclass(frozen=True)
class Limits:
    """What may be shown, and for how long.

    With ``mains_hz``, no target may lie in the notch that takes the hum out of the EEG, because
    its response would go with the hum. The lowest frequency is that of the light, which in a
    pattern is half that of the response. With ``max_use_s``, free use is bound by that, and not
    by ``max_total_s``.
    """

    MAINS_CLEARANCE_HZ: ClassVar[float] = 1.0  # where the notch lets half the power through

    max_area_share: float = 0.25
    max_depth: float = 1.0
    min_frequency_hz: float = 3.0
    max_frequency_hz: float = 60.0
    max_red_share: float = 0.6
    max_trial_s: float = 5.0
    max_stretch_s: float = 60.0
    max_total_s: float = 1200.0
    min_rest_s: float = 10.0
    mains_hz: float | None = None
    max_background: float = 255.0
    max_stripe_pairs: float = 20.0
    max_use_s: float | None = None

    def objection(self, scene: Scene, display: Display) -> str | None:
        """Why a scene may not be shown, or None if it may."""
        look, frequencies_hz = scene.interface, scene.frequencies_hz
        lowest_hz, highest_hz = scene.light_per_response * min(frequencies_hz), max(frequencies_hz)
        if highest_hz >= display.refresh_hz / 2:
            return f"{highest_hz:g} Hz reaches half the refresh rate of {display.refresh_hz:g} Hz"
        if lowest_hz < self.min_frequency_hz:
            whose = "" if look.pattern == "plain" else "the pattern's light at "
            return f"{whose}{lowest_hz:g} Hz is below min_frequency_hz = {self.min_frequency_hz:g}"
        if highest_hz > self.max_frequency_hz:
            return f"{highest_hz:g} Hz is above max_frequency_hz = {self.max_frequency_hz:g}"
        for hz in frequencies_hz:
            if self.mains_hz and abs(hz - self.mains_hz) <= self.MAINS_CLEARANCE_HZ:
                return (
                    f"{hz:g} Hz is within {self.MAINS_CLEARANCE_HZ:g} Hz of the mains at "
                    f"{self.mains_hz:g} Hz"
                )
        pairs = look.size_deg / look.check_deg / 2 * (look.pattern != "plain")
        for what, value, key, most in (
            ("depth", look.depth, "max_depth", self.max_depth),
            ("background", look.background, "max_background", self.max_background),
            ("count of light and dark pairs", pairs, "max_stripe_pairs", self.max_stripe_pairs),
        ):
            if value > most:
                return f"a {what} of {value:g} is above {key} = {most:g}"
        placed = layout.boxes(scene, display)
        if not layout.fits(scene, placed, display):
            return "the targets do not fit the screen"
        if layout.overlap(scene, placed):
            return "the targets overlap"
        if (share := layout.area_share(scene, placed, display)) > self.max_area_share:
            return f"{share:.0%} of the screen is above max_area_share = {self.max_area_share:g}"
        return None


class Guard:
    """Keeps count of the flicker shown, and refuses a trial that would break a limit."""

    def __init__(
        self, limits: Limits, display: Display, *, screened: bool, exposure_s: float = 0.0
    ) -> None:
        self.limits, self.display, self.exposure_s = limits, display, exposure_s
        self._screened = screened
        self._group: int | None = None
        self._group_s = self._free_s = 0.0
        self._ended_s = -math.inf

    def refusal(self, trial: Trial, now_s: float) -> dict[str, Any] | None:
        """The end marker of a trial that may not start now, or None if it may."""
        limits, unrested = self.limits, trial.group == self._group
        key, shown_s, most_s = "max_total_s", self.exposure_s, limits.max_total_s
        if trial.free and limits.max_use_s is not None:
            key, shown_s, most_s = "max_use_s", self._free_s, limits.max_use_s
        if shown_s + trial.flicker_s > most_s + _SLACK_S:
            reason = f"it would pass {key} = {most_s:g}"
            return end_marker(0, 0, self.exposure_s, "limit", reason)
        stretch_s = trial.flicker_s + self._group_s * unrested
        if not self._screened:
            reason = "the photosensitivity question has not been answered"
        elif not unrested and now_s - self._ended_s < limits.min_rest_s - _SLACK_S:
            reason = f"the rest was shorter than min_rest_s = {limits.min_rest_s:g}"
        elif trial.free and stretch_s > limits.max_stretch_s + _SLACK_S:
            reason = f"it would pass max_stretch_s = {limits.max_stretch_s:g}"
        elif not trial.free and trial.flicker_s > limits.max_trial_s:
            reason = f"it would pass max_trial_s = {limits.max_trial_s:g}"
        elif not trial.free and trial.cue_s + trial.baseline_s < MIN_STILL_S:
            reason = f"a cued trial needs {MIN_STILL_S:g} s without flicker before it"
        else:
            reason = limits.objection(trial.scene, self.display) or ""
        return end_marker(0, 0, self.exposure_s, "refused", reason) if reason else None

    def objection_to(self, stimulus: Stimulus) -> str | None:
        """Why a stimulus may not start, or None if it may."""
        if media := stimulus.media:
            if media.kind == "clip" and not self._screened:
                return "The photosensitivity question has not been answered."
            if media.changed:
                return f"{media.path} has changed or gone since it was checked. Restore it."
        return None

    def spend(self, trial: Trial, flicker_s: float, end_s: float) -> None:
        """Count flicker that was shown."""
        self._group_s = flicker_s + self._group_s * (trial.group == self._group)
        self._group, self._ended_s = trial.group, end_s
        self.exposure_s += flicker_s
        self._free_s += flicker_s * trial.free
