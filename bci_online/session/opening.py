"""How a new session begins: its first entry, its order of arms, and what earlier days left."""

import contextlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from bci_online.session.events import Entry, Known, Opened
from bci_online.session.log import folder as files
from bci_online.session.log.folder import Session, create_session
from bci_online.session.protocol.search import earlier_blocks

_CHECK_INSTRUCTIONS_S, _CHECK_BACKGROUND_S = 5.0, 15.0  # at most, so that use begins within 90 s


@dataclass(frozen=True)
class Opening:
    """On a later ``day`` it checks what the ``earlier`` session chose, or else will ``search``."""

    file: StudyFile
    participant: str
    seed: int
    day: int = 1
    earlier: Session | None = None
    search: bool = False

    @cached_property
    def known(self) -> Known | None:
        """The interface that is only to be checked."""
        if self.search or not (earlier := self.earlier):
            return None
        if not (earlier.finished and (chosen := earlier.course.chosen)):
            raise UserError(f"{earlier.folder} chose no interface to check. Add --search.")
        before = earlier.opened.known
        arm = before.arm if before else earlier.course.chosen_arm
        try:
            self.file.study.arm(arm).factors.space.check(chosen)
        except ValueError as error:
            raise UserError(
                f"The study has changed since that day: {error} Add --search."
            ) from None
        return Known(day=earlier.opened.day, interface=chosen, arm=arm)

    @cached_property
    def study(self) -> Study:
        """The study as this session runs it."""
        return study_for(self.file.study, self.known)

    def create(
        self, folder: Path, *entries: Entry, virtual: bool, notify: Callable[[str], None]
    ) -> None:
        """Make the session's folder, with copies of every file that it needs."""
        file, study, earlier = self.file, self.study, self.earlier
        if earlier and earlier.virtual != virtual:
            raise UserError(f"{earlier.folder} and this session are not both simulated or real.")
        learning = any(own.search.learn_from_earlier for own in study.searches.values())
        blocks = earlier_blocks(file, virtual=virtual, notify=notify) if learning else []
        if learning:
            notify(f"Learning from {len(blocks)} earlier participants")
        elif earlier and self.search and earlier.study.search.objective == study.search.objective:
            blocks = [earlier.course.observations]
        opened = Opened(
            participant=earlier.opened.participant if earlier else self.participant,
            seed=study.seed + self.seed + self.day - 1,
            study=study.settings(),
            earlier=blocks,
            arm_order=arm_order([a.name for a in study.arms], _orders_in(folder.parent), self.seed),
            day=self.day,
            known=self.known,
        )
        copies = {f"{files.IMAGES}/{n}": (study.code_folder or Path()) / n for n in study.images}
        if file.word_list:
            copies[files.WORDS] = file.word_list
        if file.state_model:
            copies[files.STATE_MODEL] = file.state_model
        if earlier and (earlier.folder / files.DECODER).is_file():
            copies[files.EARLIER_DECODER] = earlier.folder / files.DECODER
        create_session(folder, file.text, [opened, *entries], copies)


def study_for(study: Study, known: Known | None) -> Study:
    """The study itself or, to check a known interface, its arm with a brief protocol."""
    if not known:
        return study
    keys, usual = study.arm(known.arm).settings(), study.protocol
    keys["search"] = {"blocks": 1, "layout": keys["search"]["layout"]}
    keys["protocol"] = {
        **usual.model_dump(
            include={"rest_s", "max_dropped_frames", "fixation", "countdown", "ready_key"}
        ),
        "instructions_s": min(usual.instructions_s, _CHECK_INSTRUCTIONS_S),
        "background_s": min(usual.background_s, _CHECK_BACKGROUND_S),
        "flicker_s": max(min(usual.flicker_s, 2.0), study.decoder.window_s),
        "trials": 1,
        "confirmation_pairs": 0,
    }
    brief = Study.model_validate(keys | {"arms": [], "conditions": []})
    return brief.with_code(study.code_folder) if study.code_folder else brief


def arm_order(arms: Sequence[str], used: Sequence[Sequence[str]], seed: int) -> list[str]:
    """The row of a Williams design that best balances the orders ``used`` so far.

    Over whole sets of its rows, each arm comes equally often in each place and after each other.
    """
    count = len(arms)
    first = [(k + 1) // 2 * (1 if k % 2 else -1) for k in range(count)]
    rows = [[arms[(k + shift) % count] for k in first] for shift in range(count)]
    rows += [row[::-1] for row in rows] * (count % 2)
    places = Counter(place for order in used for place in enumerate(order))
    turned = (rows[(seed + k) % len(rows)] for k in range(len(rows)))
    return min(
        turned,
        key=lambda row: (sum(row == list(u) for u in used), sum(places[p] for p in enumerate(row))),
        default=[],
    )


def _orders_in(data_folder: Path) -> list[list[str]]:
    """Those of the sessions there in which anything was shown."""
    orders = []
    for log in data_folder.glob(f"[!.]*/{files.LOG}"):
        with contextlib.suppress(OSError, ValueError), log.open("rb") as lines:
            order = Opened.model_validate_json(lines.readline()).arm_order
            orders += [order] * bool(order and any(b'"event":"trial"' in line for line in lines))
    return orders
