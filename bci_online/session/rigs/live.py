"""A PsychoPy window and an LSL amplifier."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from bci_online.session.config.amplifier import recorded_header, signal_info
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.log.recorder import Recorder
from bci_online.session.rigs.markers import open_markers
from bci_online.session.rigs.present import Devices, Publish
from bci_online.simulation import MAKER
from bci_online.streams.discovery import find_amplifier
from bci_online.streams.inlet import Inlet
from bci_online.streams.local import LocalOutlet
from bci_online.streams.network import local_clock, use_lab_network
from bci_online.streams.outlets import SELECTIONS_NAME, DecisionOutlet
from bci_online.streams.reader import Reader
from bci_online.streams.signal import Chunk
from stimuli.orders import Order, Report
from stimuli.presenter import Presenter, WindowSettings

_URGENT_S = 0.06  # this close to a decision, samples are read one by one and not in batches


def choose_network(study: Study) -> None:
    """Settle where LSL looks. Call before anything else uses it."""
    if study.amplifier.network == "lab":
        use_lab_network()
    local_clock()


def open_window(
    study: Study, *, screened: bool, private: bool, images: Path, exposure_s: float = 0.0
) -> Presenter:
    """The presenter, stamping its markers on LSL's clock and sending them as a stream.

    If ``private``, that stream is for this machine alone, since markers tell which key is chosen.
    """
    settings = WindowSettings(
        **dict(study.display), photodiode=bool(study.amplifier.photodiode), image_folder=images
    )
    return Presenter(
        settings,
        study.stimulus_limits,
        screened=screened,
        exposure_s=exposure_s,
        clock=local_clock,
        open_sink=partial(open_markers, private=private, **dict(study.triggers)),
    )


def connect(study: Study, notify: Callable[[str], None], wait_s: float | None = None) -> Inlet:
    """The study's amplifier, once it appears."""
    table = study.amplifier
    wait_s = table.wait_s if wait_s is None else wait_s
    remedy = "Give one's name or source id as stream under [amplifier] in the study file."
    return Inlet(find_amplifier(table.stream, wait_s=wait_s, notify=notify, remedy=remedy))


class LiveEquipment:
    """An open window and a connected amplifier that have passed ``checks``.

    If ``private``, no decision goes out over LSL, and selections are for this machine alone.
    """

    def __init__(
        self,
        study: Study,
        presenter: Presenter,
        inlet: Inlet,
        checks: list[Check],
        *,
        private: bool,
    ) -> None:
        self.info = signal_info(inlet.xml, study.amplifier)
        self.display = presenter.measured.display
        self.eeg_header, self.checks = recorded_header(self.info, inlet.xml), checks
        self.virtual = f"<manufacturer>{MAKER}<" in inlet.xml
        self._presenter, self._stream, self._study = presenter, inlet.stream, study
        self._private = private

    @contextlib.contextmanager
    def start(self, recorder: Recorder) -> Iterator[tuple[Devices, Publish]]:
        with (
            contextlib.nullcontext() if self._private else DecisionOutlet() as decisions,
            (LocalOutlet if self._private else DecisionOutlet)(SELECTIONS_NAME) as selections,
            Reader(Inlet(self._stream), live=True, tap=recorder) as reader,
        ):

            def publish(message: Mapping[str, Any], selected: bool) -> None:
                text = json.dumps({**message, "virtual": self.virtual})
                if selected:
                    selections(text)
                if decisions:
                    decisions(text)

            try:
                yield (
                    _LiveDevices(self._presenter, reader, self._study.amplifier.silence_s),
                    publish,
                )
            finally:
                self._presenter.close()  # first, so that no flicker outlasts an error


class _LiveDevices:
    def __init__(self, presenter: Presenter, reader: Reader, silence_s: float) -> None:
        self._presenter, self._reader, self._silence_s = presenter, reader, silence_s

    @property
    def silent(self) -> bool:
        return self._reader.silent_s > self._silence_s

    def now_s(self) -> float:
        return local_clock()

    def show(self, order: Order) -> None:
        self._presenter.show(order)

    def poll(self, due_s: float) -> Chunk | Report | None:
        if arrived := self._presenter.report() or self._reader.take():
            return arrived
        if due_s - local_clock() < _URGENT_S:
            return self._reader.take(0.01)
        return self._presenter.report(0.01)
