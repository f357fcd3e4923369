"""An amplifier for live decoding, read as it was in the study that the model learnt from."""

import contextlib
from collections.abc import Callable, Iterator

from bci_online.session.checks.reading import read
from bci_online.session.rigs.live import connect
from bci_online.session.state.study import StateStudy
from bci_online.streams.inlet import Inlet
from bci_online.streams.listening import listen
from bci_online.streams.reader import Reader
from bci_online.streams.source import LiveSource


@contextlib.contextmanager
def study_stream(
    study: StateStudy, name: str | None, wait_s: float, notify: Callable[[str], None]
) -> Iterator[LiveSource]:
    """The study's amplifier, or that of this ``name``, with the study's labels, unit and
    reference. Call ``choose_network`` first."""
    table = study.amplifier.model_copy(update={"stream": name} if name else {})
    inlet = connect(study.model_copy(update={"amplifier": table}), notify, wait_s)
    info = read(inlet.xml, table, listen(inlet)).info
    with Reader(inlet := Inlet(inlet.stream), live=False) as reader:
        source = LiveSource(inlet, reader, None, wait_s, notify=lambda _: None)
        source.info = info
        yield source
