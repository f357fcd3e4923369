"""A PsychoPy window and an LSL amplifier."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from bci_online.session.config.amplifier import AmplifierTable, recorded_header
from bci_online.session.events import Check
from bci_online.session.log.recorder import Recorder
from bci_online.session.rigs.markers import open_markers
from bci_online.session.rigs.present import Devices, Publish
from bci_online.session.state.study import AnyStudy
from bci_online.simulation import MAKER
from bci_online.streams.discovery import Found, find_amplifier, how_to_choose
from bci_online.streams.inlet import Inlet
from bci_online.streams.local import LocalOutlet
from bci_online.streams.long_chunks import LongChunks
from bci_online.streams.network import local_clock, use_lab_network
from bci_online.streams.outlets import SELECTIONS_NAME, DecisionOutlet
from bci_online.streams.reader import Reader, Tap
from bci_online.streams.reference import referenced
from bci_online.streams.signal import Chunk, SignalInfo
from stimuli import Limits
from stimuli.orders import Order, Report, Stimulus
from stimuli.presenter import Presenter, WindowSettings

_URGENT_S = 0.06  # this close to a decision, samples are read one by one and not in batches


def choose_network(study: AnyStudy) -> None:
    """Settle where LSL looks. Call before anything else uses it."""
    if study.amplifier.network == "lab":
        use_lab_network()
    local_clock()


def open_window(
    study: AnyStudy,
    limits: Limits,
    *,
    screened: bool,
    private: bool = False,
    exposure_s: float = 0.0,
    **more: Any,
) -> Presenter:
    """The presenter, stamping its markers on LSL's clock and sending them as a stream.

    If ``private``, that stream is for this machine alone, since markers tell which key is chosen.
    ``more`` are further ``WindowSettings``.
    """
    settings = WindowSettings(
        **dict(study.display), photodiode=bool(study.amplifier.photodiode), **more
    )
    return Presenter(
        settings,
        limits,
        screened=screened,
        exposure_s=exposure_s,
        clock=local_clock,
        open_sink=partial(open_markers, private=private, **dict(study.triggers)),
    )


def connect(study: AnyStudy, notify: Callable[[str], None], wait_s: float | None = None) -> Inlet:
    """The study's amplifier, once it appears."""
    table = study.amplifier
    wait_s = table.wait_s if wait_s is None else wait_s
    return Inlet(find_amplifier(table.stream, wait_s=wait_s, notify=notify, remedy=how_to_choose))


def live_reader(
    stream: Found, table: AmplifierTable, info: SignalInfo, chunk_s: float, tap: Tap | None = None
) -> Reader:
    """A reader for a stream that the check found to come ``chunk_s`` at a time."""
    long_chunks = LongChunks(info.rate_hz) if chunk_s else None
    return Reader(Inlet(stream), live=True, tap=tap, delay_s=table.delay_s, long_chunks=long_chunks)


class LiveEquipment:
    """An open window and a connected amplifier that have passed ``checks``.

    If ``private``, no decision goes out over LSL, and selections are for this machine alone.
    Unless it ``decides``, it has neither stream.
    """

    def __init__(
        self,
        study: AnyStudy,
        presenter: Presenter,
        inlet: Inlet,
        info: SignalInfo,
        checks: list[Check],
        *,
        chunk_s: float,
        private: bool,
        decides: bool,
    ) -> None:
        self.info, self._chunk_s = info, chunk_s
        self.display = presenter.measured.display
        self.eeg_header, self.checks = recorded_header(self.info, inlet.xml), checks
        self.virtual = f"<manufacturer>{MAKER}<" in inlet.xml
        self._presenter, self._stream, self._study = presenter, inlet.stream, study
        self._private, self._decides = private, decides

    @contextlib.contextmanager
    def start(self, recorder: Recorder) -> Iterator[tuple[Devices, Publish]]:
        table, none = self._study.amplifier, contextlib.nullcontext()
        outlet = LocalOutlet if self._private else DecisionOutlet
        with (
            DecisionOutlet() if self._decides and not self._private else none as decisions,
            outlet(SELECTIONS_NAME) if self._decides else none as selections,
            live_reader(self._stream, table, self.info, self._chunk_s, recorder) as reader,
        ):

            def publish(message: Mapping[str, Any], selected: bool) -> None:
                text = json.dumps({**message, "virtual": self.virtual})
                if selected and selections:
                    selections(text)
                if decisions:
                    decisions(text)

            try:
                silence_s = self._chunk_s + table.silence_s
                yield _LiveDevices(self._presenter, reader, self.info, silence_s), publish
            finally:
                self._presenter.close()  # first, so that no flicker outlasts an error


class _LiveDevices:
    def __init__(
        self, presenter: Presenter, reader: Reader, info: SignalInfo, silence_s: float
    ) -> None:
        self._info = info
        self._presenter, self._reader, self._silence_s = presenter, reader, silence_s

    @property
    def silent(self) -> bool:
        return self._reader.silent_s > self._silence_s

    def now_s(self) -> float:
        return local_clock()

    def show(self, order: Order | Stimulus) -> None:
        self._presenter.show(order)

    def poll(self, due_s: float) -> Chunk | Report | None:
        if arrived := self._presenter.report() or self._take(0.0):
            return arrived
        if due_s - local_clock() < _URGENT_S:
            return self._take(0.01)
        return self._presenter.report(0.01)

    def _take(self, wait_s: float) -> Chunk | None:
        chunk = self._reader.take(wait_s)
        return chunk and Chunk(referenced(chunk.samples, self._info), chunk.times_s)
