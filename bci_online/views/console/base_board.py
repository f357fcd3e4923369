"""What the console shows in any run: the status, the EEG, the time left and the log."""

import math
from collections import deque
from datetime import datetime
from typing import Any, ClassVar

from bci_online.session import events
from bci_online.session.config.amplifier import AmplifierTable
from bci_online.streams.signal import Chunk, SignalInfo
from bci_online.views.console.link import About, Batch, Mode, Outlook
from bci_online.views.console.scope import Scope
from bci_online.views.journal import Line
from bci_online.views.words import VIRTUAL, clock_text

_LOG_LINES = 500
_SPECTRUM_TOP_HZ = 65.0
_STALE_S = 3.0  # without news, after which what is shown no longer counts as live
_OF_THE_SIGNAL = {"silence", "fault", "back"}


class BaseBoard:
    """Give it every batch in order; ``view`` is then all that the page needs, even if reloaded.

    ``now_s`` is the time on any one clock of the computer's.
    """

    MODE: ClassVar[Mode]

    def __init__(self) -> None:
        self._scope: Scope | None = None
        self._about = About(0, None, None)
        self._outlook, self._outlook_s = Outlook(None, None), 0.0
        self._clock_s = 0.0  # the session's, by its latest EEG
        self._heard_s = self._eeg_s = -math.inf
        self._begun, self._earlier_gaps = False, 0
        self._log: deque[dict[str, Any]] = deque(maxlen=_LOG_LINES)
        self._state: dict[str, Any] = {"mode": self.MODE, "status": "Starting", "offered": []}

    def update(self, batch: Batch, now_s: float) -> None:
        """Take in what happened."""
        for item in batch.items:
            if isinstance(item, Outlook):
                self._outlook, self._outlook_s = item, self._clock_s
            elif isinstance(item, Chunk) and self._scope:
                self._scope.push(item)
                self._clock_s, self._eeg_s = float(item.times_s[-1]), now_s
                self._outlook_s = self._outlook_s or float(item.times_s[0])
            elif item is not None:
                self._begun = True
                self._take(item, batch.since)
            elif self._scope:
                self._scope.forget()
        self._about, self._heard_s = batch.about, now_s
        self._state.update(status=batch.status, paused=batch.paused, offered=batch.offered)

    def view(self, page: int | None, now_s: float) -> dict[str, Any]:
        """Plain values, with one ``page`` of traces."""
        scope = self._scope
        view = self._state | {
            "log": list(self._log),
            "gaps": self._earlier_gaps + (scope.gaps if scope else 0),
            "scope": scope and scope.view(page),
            "stale": now_s - self._heard_s > _STALE_S and self._begun,
            "stale_eeg": now_s - self._eeg_s > _STALE_S,
            "ready": scope is not None,
        }
        return view | self._own_view() if scope else view

    def _take(self, item: object, since: datetime) -> None:
        """Take in any other item. Entries from before ``since`` are of earlier runs."""
        raise NotImplementedError

    def _own_view(self) -> dict[str, Any]:
        raise NotImplementedError

    def _follow(self, event: events.Entry, table: AmplifierTable, *, earlier: bool) -> None:
        """Take in an entry that any session's log can have."""
        state = self._state
        if isinstance(event, events.Opened):
            state["participant"] = event.participant
        elif isinstance(event, events.Part):
            self._watch(event.signal, table, virtual=event.virtual)
        elif isinstance(event, events.Closed) and not earlier:
            state["reason"] = event.reason
        elif isinstance(event, events.Note) and event.kind in _OF_THE_SIGNAL and not earlier:
            state["fault"] = None if event.kind == "back" else event.text

    def _watch(self, info: SignalInfo, table: AmplifierTable, *, virtual: bool) -> None:
        self._state["virtual"] = VIRTUAL * virtual
        self._earlier_gaps += self._scope.gaps if self._scope else 0
        self._scope = Scope(info, table, _SPECTRUM_TOP_HZ)

    def _add_line(self, line: Line, at: datetime) -> None:
        self._log.append({"at": at.isoformat(), **line._asdict()})

    def _countdown(self, *, over: bool) -> dict[str, Any]:
        left_s, rest_s = self._outlook
        rested_s = min(self._clock_s - self._outlook_s, rest_s or 0.0)
        return {
            "left": None if over or left_s is None else clock_text(max(0.0, left_s - rested_s)),
            "rest_s": None if rest_s is None else math.ceil(rest_s - rested_s),
        }
