"""Each clip's hazardous flashes, which are looked for once and then remembered."""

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
_HAZARDS = TypeAdapter(list[Hazard])


def hazards_of(
    clip: Material, grid: Grid, data_folder: Path, notify: Callable[[str], None]
) -> list[Hazard]:
    """What was found holds only for the same bytes, stretch, size on the screen and method."""
    media = clip.media
    assert media
    facts = clip.item.sha256, media.start_s, media.seconds, astuple(grid), flashes.METHOD
    path = data_folder / REMEMBERED / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
    with contextlib.suppress(OSError, ValueError):
        return _HAZARDS.validate_json(path.read_bytes())
    notify(f"Checking {clip.name} for flashes")
    found = flashes.clip_hazards(media, grid)
    with contextlib.suppress(OSError):  # then it is only checked again next time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_HAZARDS.dump_json(found))
    return found
