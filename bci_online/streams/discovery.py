"""Finding the one LSL stream that is meant."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from bci_online.errors import UserError
from bci_online.streams.network import confined, lsl

_SEARCH_S = 0.6  # long enough for liblsl's second, unicast round of queries
_EEG_TYPES = ("eeg", "exg")
_VAGUE_TYPES = ("", "data", "signal")


@dataclass(frozen=True)
class Found:
    """A stream as discovery describes it."""

    name: str
    type: str
    channels: int
    rate_hz: float
    is_text: bool
    source_id: str
    host: str
    handle: Any = field(repr=False, compare=False)

    @property
    def is_markers(self) -> bool:
        """Whether it carries events, whatever rate it claims."""
        return self.is_text or "marker" in self.type.lower()

    def __str__(self) -> str:
        rate = f"{self.rate_hz:g} Hz" if self.rate_hz else "irregular"
        return f'"{self.name}" ({self.type or "no type"}, {self.channels} channels, {rate})'


Remedy = str | Callable[[Sequence[Found]], str]  # or made from the streams to choose among


def visible_streams(search_s: float = _SEARCH_S) -> list[Found]:
    """Every stream that answers within the time, by name."""
    found = [
        Found(
            name=info.name(),
            type=info.type(),
            channels=info.channel_count(),
            rate_hz=info.nominal_srate(),
            is_text=info.channel_format() == lsl().cf_string,
            source_id=info.source_id(),
            host=info.hostname(),
            handle=info,
        )
        for info in lsl().resolve_streams(search_s)
    ]
    return sorted(found, key=lambda stream: (stream.name, stream.type, stream.source_id))


def amplifiers(streams: Sequence[Found], name: str | None) -> list[Found]:
    """The streams that could be the EEG. ``name`` is a stream's name or source id."""
    numeric = [stream for stream in streams if not stream.is_markers]
    named = [s for s in numeric if name is None or name in (s.name, s.source_id)]
    for types in (_EEG_TYPES, _VAGUE_TYPES):
        if typed := [stream for stream in named if stream.type.lower() in types]:
            return typed
    return named if name else []


def how_to_choose(streams: Sequence[Found]) -> str:
    """The lines of a study file that would each pick one of these streams."""
    names = filter(None, (own_name(stream, streams) for stream in streams))
    if not (lines := [f"stream = {json.dumps(name, ensure_ascii=False)}" for name in names]):
        return "Stop all but one, or give them different names in the programs that send them."
    return "\n".join(["Add one of these under [amplifier]:", *lines])


def find_amplifier(
    name: str | None, *, wait_s: float, notify: Callable[[str], None], remedy: Remedy
) -> Found:
    """Wait for the one EEG stream. ``remedy`` says how to choose among several."""
    what = f'the EEG stream "{name}"' if name else "an EEG stream"
    return find_one(
        lambda streams: amplifiers(streams, name), what, wait_s=wait_s, notify=notify, remedy=remedy
    )


def find_one(
    choose: Callable[[Sequence[Found]], Sequence[Found]],
    what: str,
    *,
    wait_s: float,
    notify: Callable[[str], None],
    remedy: Remedy,
) -> Found:
    """Wait until ``choose`` picks a stream from those visible, and refuse more than one."""
    deadline, told = time.monotonic() + wait_s, False
    while not (candidates := choose(streams := visible_streams())):
        if time.monotonic() >= deadline:
            seen = f"Visible: {', '.join(map(str, streams))}." if streams else "None is visible."
            raise UserError(f"Did not find {what} in {wait_s:g} s. {seen} {search_advice()}")
        if not told:
            notify(f"Waiting up to {wait_s:g} s for {what}. Ctrl-C gives up.")
            told = True
    if len(candidates) > 1:
        listed = " and ".join(f'{s} with source id "{s.source_id}"' for s in candidates)
        advice = remedy if isinstance(remedy, str) else remedy(candidates)
        raise UserError(f"{len(candidates)} streams could be {what}: {listed}. {advice}")
    return candidates[0]


def own_name(stream: Found, streams: Sequence[Found]) -> str | None:
    """The name, or else the source id, that finds this one of the streams and no other."""
    names = (stream.name, stream.source_id)
    return next((name for name in names if name and amplifiers(streams, name) == [stream]), None)


def search_advice() -> str:
    """What to try when a stream is not found."""
    advice = "Start the program that sends it."
    if confined():
        advice += (
            ' Only this machine was searched: for another, set network = "lab" under '
            "[amplifier] in the study file, or give --lab-network where there is no study."
        )
    return advice
