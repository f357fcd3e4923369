"""What the console shows of live state decoding: the last minutes' estimates."""

from collections import deque
from datetime import UTC, datetime
from typing import Any

from bci_online.states.live import StateEstimate
from bci_online.views.console.base_board import BaseBoard
from bci_online.views.console.link import Decoding
from bci_online.views.journal import Line

TRACE_S = 120


class TraceBoard(BaseBoard):
    """Each class's probability, second by second. A rejected second is a hole in the trace."""

    MODE = "trace"

    def __init__(self) -> None:
        super().__init__()
        self._classes: tuple[str, ...] = ()
        self._estimates: deque[StateEstimate] = deque(maxlen=TRACE_S)
        self._state.update(seconds=0, rejected=0, reason="The stream ended, or was stopped")

    def _take(self, item: object, since: datetime) -> None:
        if isinstance(item, Decoding):
            self._classes, self._state["participant"] = item.classes, item.info.name
            self._watch(item.info, item.table, virtual=item.virtual)
        elif isinstance(item, StateEstimate):
            if item.label and not (self._estimates and self._estimates[-1].label == item.label):
                text = f"{item.label}, from {item.onset_s:.0f} s"
                self._add_line(Line("state", text), datetime.now(UTC))
            self._estimates.append(item)
            self._state["seconds"] += 1
            self._state["rejected"] += item.rejected is not None

    def _own_view(self) -> dict[str, Any]:
        estimates = self._estimates
        latest = estimates[-1] if estimates else StateEstimate(0, None, {}, None)
        return {
            "classes": self._classes,
            "span_s": TRACE_S,
            "times_s": [own.onset_s for own in estimates],
            "trace": [
                [None if own.rejected else own.probabilities.get(name) for own in estimates]
                for name in self._classes
            ],
            "label": latest.label,
            "probabilities": [latest.probabilities.get(name) for name in self._classes],
            "rating": getattr(latest, "rating", None),
            "held": latest.rejected,
        }
