"""What a new study's ``[amplifier]`` should say, from the streams in sight."""

from collections.abc import Callable
from typing import Any

from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_labels
from bci_online.session.checks.reading import read, rounded_rate_hz
from bci_online.session.config.amplifier import AmplifierTable
from bci_online.streams.channels import parse_header
from bci_online.streams.discovery import (
    amplifiers,
    how_to_choose,
    own_name,
    search_advice,
    visible_streams,
)
from bci_online.streams.inlet import Inlet
from bci_online.streams.listening import listen
from bci_online.streams.unlabelled import with_reasons

_SLOWEST_HZ = 100  # beside the EEG, a slower stream is band powers or motion


def amplifier_keys(
    name: str | None, notify: Callable[[str], None], *, lab_network: bool = False
) -> dict[str, Any]:
    """The keys for the one EEG stream, or the one of this ``name``, as far as they can be found.

    Whatever is left to the user is told to ``notify``, and is never an error.
    """
    keys: dict[str, Any] = {"network": "lab"} if lab_network else {}
    keys |= {"stream": name} if name else {}
    try:
        found = amplifiers(streams := visible_streams(), name)
        found = [stream for stream in found if stream.rate_hz >= _SLOWEST_HZ] or found
        if not found:
            notify(f"No EEG stream is in sight to fill in [amplifier] from. {search_advice()}")
        elif found[1:] or not (own := own_name(found[0], streams)):
            notify(f"Several streams could be the EEG. {how_to_choose(amplifiers(streams, name))}")
        else:
            keys["stream"] = own
            notify(f"Listening to {found[0]}")
            keys |= _corrections(Inlet(found[0]), notify)
    except UserError as error:
        notify(f"[amplifier] is not filled in. {error}")
    return keys


def _corrections(inlet: Inlet, notify: Callable[[str], None]) -> dict[str, Any]:
    excerpt, keys = listen(inlet), dict[str, Any]()
    if excerpt.contradicts(parse_header(inlet.xml).rate_hz):
        keys["rate_hz"] = rounded_rate_hz(excerpt)
    # Hum at the wrong frequency would count as EEG, so the first reading only looks for it.
    table = AmplifierTable.model_construct(mains_hz=50, rate_hz=keys.get("rate_hz"))
    if hum_hz := read(inlet.xml, table, excerpt).hum_hz:
        keys["mains_hz"] = hum_hz
        table = table.model_copy(update=keys)
    reading = read(inlet.xml, table, excerpt)
    if reading.left_out:
        keys["channels"] = reading.labels
        notify(f"Left out of channels: {with_reasons(reading.left_out)}.")
    if reading.likely_unit:
        keys["unit"] = reading.likely_unit
        notify("The unit is judged from the size of the EEG. Check it in the amplifier's manual.")
    if not any(canonical_labels(reading.labels)):
        keys["labels"] = reading.info.labels
        notify("The stream names no sites. Put their 10-20 names into labels and channels.")
    return keys
