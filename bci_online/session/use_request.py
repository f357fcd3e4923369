"""Free use as it is asked for, and what a session's folder holds for it."""

import contextlib
import itertools
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.config.use import UseTable
from bci_online.session.events import Point, Use
from bci_online.session.log.folder import LOG, WORDS, Session, load_session
from bci_online.session.log.uses import flicker_in_use_s
from bci_online.session.protocol import keyboard
from bci_online.session.protocol.free_use import UseContext
from bci_online.speller.word_list import read_words
from stimuli import Display


@dataclass(frozen=True)
class UseRequest:
    """With ``copy`` the participant is cued through that text.

    A ``table`` takes the place of the session's own, and ``word_lists`` add to its words.
    """

    speller: bool = False
    copy: str | None = None
    max_selections: int | None = None
    table: UseTable | None = None
    word_lists: tuple[Path, ...] = ()

    def plan(self, study: Study, display: Display, chosen: Point) -> Use:
        """What will be shown."""
        return keyboard.plan_use(
            study,
            display,
            chosen,
            speller=self.speller,
            copy=self.copy,
            max_selections=self.max_selections,
            table=self.table,
        )

    def context(self, session: Session) -> UseContext:
        """The session's log and words, and a new file in it for the text."""
        stored = [path for path in [session.folder / WORDS] if path.is_file()]
        lists = [read_words(path) for path in (*stored, *self.word_lists) if self.speller]
        words: dict[str, float] = {}
        for own in lists:  # each list counts alike for each of its words, whatever its counts
            mean = sum(own.values()) / len(own)
            words |= {word: count / mean for word, count in own.items()}
        paths = (session.folder / f"spelt-{number}.txt" for number in itertools.count(1))
        return UseContext(session.events, words, next(p for p in paths if not p.exists()))


def allowed_use_s(session: Session) -> float:
    """Today's flicker in a session that came out of free use's own allowance."""
    own = session.study.limits.max_use_s is not None
    return flicker_in_use_s(session.events, date.today()) if own else 0.0


def allowance_s(session: Session) -> float | None:
    """The flicker that is left for this person's free use today, if it has its own allowance."""
    if (most_s := session.study.limits.max_use_s) is None:
        return None
    today, sessions = date.today(), [session]
    for log in session.folder.resolve().parent.glob(f"[!.]*/{LOG}"):
        with contextlib.suppress(UserError, OSError):
            other = not log.parent.samefile(session.folder)
            if other and date.fromtimestamp(log.stat().st_mtime) == today:
                sessions.append(load_session(log.parent))
    # A copy of a session shares its earlier entries, which count once.
    theirs = (e for own in sessions if own.person == session.person for e in own.events)
    events = {(event.at, type(event)): event for event in theirs}.values()
    return max(0.0, most_s - flicker_in_use_s(sorted(events, key=lambda event: event.at), today))
