"""One spell of flicker in free use: its keys, what is expected of them, and what each would do."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from bci_online.session.config.pace import TAIL_S
from bci_online.session.config.study import Study
from bci_online.session.events import Use
from bci_online.session.protocol import keyboard
from bci_online.speller.draft import Draft
from bci_online.speller.keys import Key
from bci_online.speller.prediction import Forecast
from stimuli import Scene, Still, Trial

_HEADER_LENGTH = 60


@dataclass(frozen=True)
class Turn:
    """It knows nothing of any cue. ``foresee`` gives the forecast after a target, or none.

    ``held`` is the target that was selected just before, on which the eyes may still linger.
    """

    study: Study
    use: Use
    draft: Draft = field(default_factory=Draft)
    forecast: Forecast = field(default_factory=Forecast)
    foresee: Callable[[int | None, Draft], Forecast] = lambda *_: Forecast()
    held: int | None = None
    _next: dict[int | None, "Turn"] = field(default_factory=dict, init=False)

    @cached_property
    def keys(self) -> tuple[Key, ...]:
        """One for each target."""
        return keyboard.keys_on(self.use, self.draft.page, self.forecast.words)

    @cached_property
    def scene(self) -> Scene:
        """What is on the screen."""
        scene = keyboard.scene_of(self.study, self.use, asleep=self.draft.asleep)
        return replace(scene, labels=tuple(key.caption for key in self.keys))

    @property
    def header(self) -> str:
        """The line above the keys."""
        return self.study.text.asleep if self.draft.asleep else self.draft.text[-_HEADER_LENGTH:]

    def draft_after(self, target: int | None) -> Draft:
        """What stands if this target is selected, or none is."""
        return self.draft.after(None if target is None else self.keys[target])

    def after(self, target: int | None) -> "Turn":
        """The next turn, once this target has been selected."""
        if target not in self._next:
            draft = self.draft_after(target)
            held = target if draft.asleep == self.draft.asleep else None
            forecast = self.foresee(target, draft)
            self._next[target] = replace(self, draft=draft, forecast=forecast, held=held)
        return self._next[target]

    def feedback(self, target: int | None) -> Still:
        """The choice, already among the next completions, which take a while to read."""
        then = self.after(target)
        scene = then.scene if then.draft.page == self.draft.page else self.scene
        return Still(scene=scene, chosen=target, header=then.header)

    def order(self, cue: int | None, pause_s: float, flicker_s: float, block: int) -> Trial:
        """What the presenter is to show, ``pause_s`` after the last flicker."""
        return Trial(
            self.scene,
            cue,
            pause_s - TAIL_S,
            0,
            flicker_s,
            block,
            free=True,
            header=self.header,
            fixation=self.study.protocol.fixation,
        )
