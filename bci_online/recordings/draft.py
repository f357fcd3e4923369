"""A first targets file for a recording, for its owner to complete."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bci_online.errors import UserError
from bci_online.recordings.targets import MAX_TARGETS, json_object
from bci_online.streams.signal import Marker

_NAME_FIELDS = ("label", "marker", "event", "name", "type")
_REST = re.compile(r"rest|idle|none|no[ _-]?(stim|target)\w*", re.IGNORECASE)
_ENDING = re.compile(r"(?<![a-z])(off|offset|end|stop)(?![a-z])", re.IGNORECASE)
_Guess = tuple[float | None, float | None]  # frequency in Hz and phase in degrees


def draft_targets(
    markers: Sequence[Marker],
    mains_hz: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> str:
    """TOML that lists the markers, with a frequency wherever a marker states its own.

    Args:
        markers: A recording's markers.
        mains_hz: The mains frequency, if the recording states it.
        options: The options that it was read with, which the draft keeps.
    """
    if not markers:
        raise UserError("The recording has no markers, so there are no targets to draft.")
    named = [(marker.time_s, *_name_and_guess(marker.text)) for marker in markers]
    counts = Counter(name for _, name, _ in named)
    guesses: dict[str, _Guess] = {}
    for _, name, guess in named:
        usable = guesses.get(name, guess) == guess and not _ENDING.search(name)
        guesses[name] = guess if usable else (None, None)
    rest = next((name for name in counts if _REST.fullmatch(name)), None)
    names = [name for name, _ in counts.most_common(MAX_TARGETS) if name != rest]
    names.sort(key=lambda name: (guesses[name][0] or np.inf, guesses[name][1] or 0, name))
    stated = {name for name in names if guesses[name][0]}
    onsets_s = [time_s for time_s, name, _ in named if name in stated or not stated]
    spacing_s = float(np.median(np.diff(onsets_s))) if len(onsets_s) > 1 else 4.0
    lines = [
        "# A draft from the recording's markers. Check every line against the experiment.",
        "phase_locked = false  # true if the flicker starts at the same phase at each marker",
        "start_s = 0.14  # the response is usable from here, counted from the marker",
        f"stop_s = {np.clip(spacing_s / 2, 0.5, 4):.1f}  # a guess: set it to where the flicker "
        f"ends (markers are {spacing_s:.1f} s apart)",
        f"mains_hz = {mains_hz:g}" if mains_hz else "# mains_hz = 50  # or 60",
        f"rest_marker = {_quoted(rest)}" if rest else '# rest_marker = "rest"',
        *(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in (options or {}).items()),
        "",
        "# To make a marker a target, remove its # and give its frequency.",
        "targets = [",
    ]
    for name in names:
        frequency_hz, phase_deg = guesses[name]
        fields = f"marker = {_quoted(name)}, frequency_hz = "
        fields += f"{frequency_hz:g}" if frequency_hz else "?"
        fields += f", phase_deg = {phase_deg:g}" if phase_deg else ""
        lines.append(f"  {'' if frequency_hz else '# '}{{ {fields} }},  # {counts[name]}×")
    return "\n".join([*lines, "]", ""])


def _name_and_guess(text: str) -> tuple[str, _Guess]:
    """What to call a marker in a targets file, and the flicker that it states."""
    fields = json_object(text)
    if fields is None:
        found = re.search(r"(\d+(?:\.\d+)?) ?hz(?:_(\d+)$)?", text, re.IGNORECASE)
        guess = (float(found[1]), float(found[2] or 0)) if found else (None, None)
        return re.sub(r"^(\d+)@\d+$", r"\1", text), guess
    if fields.get("event") == "flicker" and isinstance(fields.get("cue_hz"), int | float):
        part = {key: fields[key] for key in ("event", "cue_hz")}
        return json.dumps(part), (fields["cue_hz"], None)
    name = next((fields[key] for key in _NAME_FIELDS if isinstance(fields.get(key), str)), text)
    for table in (fields, *(value for value in fields.values() if isinstance(value, dict))):
        for key, value in table.items():
            if re.fullmatch(r"freq(uency)?(_hz)?|hz", key) and isinstance(value, int | float):
                if not re.search(r"\d", name):  # one name for all targets: add what differs
                    naming = {k: fields[k] for k in _NAME_FIELDS if fields.get(k) == name}
                    outer = next((k for k in fields if fields[k] is table), None)
                    name = json.dumps(naming | ({outer: {key: value}} if outer else {key: value}))
                return name, (value, None)
    return name, (None, None)


def _quoted(text: str) -> str:
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
