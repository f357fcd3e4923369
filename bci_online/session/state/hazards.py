"""Each clip and sound is decoded once before any session, and its flashes are remembered."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

from pydantic import TypeAdapter

from bci_online.session.state.study_file import Material
from stimuli.media import flashes
from stimuli.media.flashes import Grid, Hazard

REMEMBERED = ".flash-checks"
_ROUGH_HZ = 8000
_HAZARDS = TypeAdapter(list[Hazard])


def hazards_of(
    material: Material, grid: Grid, data_folder: Path, notify: Callable[[str], None]
) -> list[Hazard]:
    """What was found holds only for the same bytes, stretch, size on the screen and method."""
    media = material.media
    assert media
    facts = (
        material.item.sha256,
        media.start_s,
        media.seconds,
        media.audible,
        astuple(grid),
        flashes.METHOD,
    )
    path = data_folder / REMEMBERED / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
    with contextlib.suppress(OSError, ValueError):
        return _HAZARDS.validate_json(path.read_bytes())
    notify(f"Checking {material.name}{' for flashes' * (media.kind == 'clip')}")
    heard_s = len(media.samples(_ROUGH_HZ, 1)) / _ROUGH_HZ if media.audible else 0.0
    if media.kind == "sound":
        media.check_reaches_end(heard_s, "sound")
    found = flashes.clip_hazards(media, grid) if media.kind == "clip" else []
    with contextlib.suppress(OSError):  # then it is only checked again next time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_HAZARDS.dump_json(found))
    return found
