"""Free use: the participant selects at their own pace."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bci_online.session.config.use import LONGEST_PAUSE_S
from bci_online.session.events import Entry, Selection, Use
from bci_online.session.log.uses import said_in, spells_of_use
from bci_online.session.protocol.experiment import Experiment
from bci_online.session.protocol.pause import FIRST_PAUSE_S, Pause
from bci_online.session.protocol.turn import Turn
from bci_online.speller.copying import best_key
from bci_online.speller.draft import Draft
from bci_online.speller.prediction import Forecast, Predictor
from bci_online.speller.transcript import Transcript

SHORTEST_FLICKER_S = 4.0  # less than this before a rest is due is not worth starting
_ASLEEP_FLICKER_S = 8.0
_DELETING = ("backspace", "delete word")


@dataclass(frozen=True)
class UseContext:
    """What free use starts from: the ``earlier`` log, the user's ``words``, a file for the text."""

    earlier: Sequence[Entry] = ()
    words: Mapping[str, float] = field(default_factory=dict)
    text_file: Path | None = None


def use_freely(experiment: Experiment, use: Use, context: UseContext) -> None:
    """Selections until the text is copied, enough are made, or the flicker limit is reached."""
    course, study = experiment.course, experiment.study.arm(experiment.course.chosen_arm)
    typist, turn = _Typist(use, context), Turn(study, use)
    turn = replace(turn, forecast=typist.foresee(None, turn.draft), foresee=typist.foresee)
    pause, goal = _pause_of(use, context), use.copy_text or " ".join(_copied_labels(use))
    experiment.commit(use)
    tries_left = 3 * len(use.copy_text or use.copy_keys) + 10 if goal else math.inf
    made, stretch_s, block = 0, None, course.next_block
    allowed_s = math.inf if use.allowance_s is None else use.allowance_s
    while made != use.max_selections and tries_left:
        cue = _cue(turn)
        if goal and cue is None:
            break
        if allowed_s < SHORTEST_FLICKER_S:
            experiment.tell("limit", "Today's allowance of flicker for free use is spent.")
            break
        left_s = study.limits.max_stretch_s - (stretch_s or 0.0)
        if stretch_s is None or (stretch_s and left_s < SHORTEST_FLICKER_S):
            experiment.rest()
            block, stretch_s = block + 1, 0.0
            continue
        experiment.check_signal()
        dozing, doing = turn.draft.page == "asleep", f'Copying "{goal}"' if goal else "Free use"
        experiment.observer.status("Paused by the participant" if turn.draft.asleep else doing)
        experiment.observer.outlook(None, None)
        experiment.offer(block=block)
        flicker_s = min(use.timeout_s, left_s, allowed_s, _ASLEEP_FLICKER_S if dozing else math.inf)
        order = turn.order(cue, LONGEST_PAUSE_S if dozing else pause.seconds, flicker_s, block)
        selection = experiment.steps.selection(turn, replace(order, stretch=experiment.stretch))
        experiment.commit(selection.model_copy(update={"pause_s": pause.seconds}))
        stretch_s += selection.shown.flicker_s
        allowed_s -= selection.shown.flicker_s
        tries_left -= not selection.shown.cut
        made += selection.decision is not None
        moved = selection.decision != turn.held and not turn.draft.asleep
        if moved and selection.arrival and selection.decision is not None:
            deleted = turn.keys[selection.decision].action in _DELETING
            pause.heard(*selection.arrival, deleted=deleted)
        turn = turn.after(selection.decision)
        typist.keep(selection)
        if selection.shown.cut == "limit":
            break


class _Typist:
    """The speller's language model and text file. Neither sees a cue, or the text to copy."""

    def __init__(self, use: Use, context: UseContext) -> None:
        self._transcript = Transcript(context.text_file if use.speller else None)
        self._predictor, self._learnt = None, 0
        if use.speller:
            self._predictor = Predictor(use.labels, use.language, context.words, use.more)
            spells = spells_of_use(context.earlier)
            free = (said_in(own) for was, own in spells if was.speller and not was.copying)
            self._predictor.model.learn("\n".join(free))

    def foresee(self, target: int | None, draft: Draft) -> Forecast:
        if not self._predictor:
            return Forecast()
        if target is not None:
            self._predictor.heard(target)
        return self._predictor.forecast(draft)

    def keep(self, selection: Selection) -> None:
        """Save the text, and learn each sentence once it has been ended, spoken or cleared."""
        self._transcript.add(selection.label, selection.text)
        said = self._transcript.text
        if self._predictor and selection.label in (".", "?", "!", "<speak>", "<clear>"):
            self._predictor.model.learn(said[self._learnt :])
            self._learnt = len(said)


def _pause_of(use: Use, context: UseContext) -> Pause:
    """A pause that adapts starts from where it last stood."""
    earlier = (e.pause_s for e in reversed(context.earlier) if isinstance(e, Selection))
    return Pause(use.pause_s or next(earlier, None) or FIRST_PAUSE_S, adapts=not use.pause_s)


def _copied_labels(use: Use) -> list[str]:
    return [use.labels[key] for key in use.copy_keys]


def _cue(turn: Turn) -> int | None:
    """In copy mode the target to look at; None when all is copied."""
    if turn.use.copy_text:
        return best_key(turn.draft, turn.keys, turn.use.copy_text)
    return next(iter(turn.use.copy_keys[len(turn.draft.pieces) :]), None)
