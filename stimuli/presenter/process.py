"""Running the stage in another process, so that nothing the caller does can delay a frame."""

import contextlib
import json
import multiprocessing
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Self

from stimuli.errors import StimulusError
from stimuli.limits import Guard, Limits
from stimuli.orders import Order, Report, Stimulus
from stimuli.presenter import refresh
from stimuli.presenter.settings import Measured, WindowSettings
from stimuli.presenter.speaker import Speaker
from stimuli.presenter.stage import Stage

MarkerSink = Callable[[str, float], None]
_OPEN_S, _CLOSE_S = 90.0, 3.0


@dataclass(frozen=True)
class _Brief:
    settings: WindowSettings
    limits: Limits
    screened: bool
    exposure_s: float
    clock: Callable[[], float]
    open_sink: Callable[[], MarkerSink] | None


class Presenter:
    """Shows orders in a PsychoPy window. Use it as a context manager.

    No flicker is shown unless ``screened``, or beyond ``limits``, towards which ``exposure_s``
    already counts. The window goes black and closes if this process dies. ``clock`` stamps the
    flips, and ``open_sink`` makes a function that is given each marker's JSON and time. Both are
    called in the other process, so they must be importable by name.
    """

    def __init__(
        self,
        settings: WindowSettings,
        limits: Limits,
        *,
        screened: bool,
        exposure_s: float = 0.0,
        clock: Callable[[], float] = time.perf_counter,
        open_sink: Callable[[], MarkerSink] | None = None,
    ) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        brief = _Brief(settings, limits, screened, exposure_s, clock, open_sink)
        self._process = context.Process(target=_serve, args=(far_end, brief), daemon=True)
        self._process.start()
        far_end.close()
        try:
            self.measured: Measured = self._receive(_OPEN_S)
            if self.measured is None:
                raise StimulusError(f"The window did not open in {_OPEN_S:g} s. Check the screen.")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def show(self, order: Order | Stimulus) -> None:
        """Show an order at once, ending any trial that is under way."""
        with _reporting_death():
            self._pipe.send(order)

    def report(self, wait_s: float = 0.0) -> Report | None:
        """The next marker, waiting up to ``wait_s`` for one."""
        report: Report | None = self._receive(wait_s)
        return report

    def close(self) -> None:
        """Stop any flicker and close the window."""
        self._pipe.close()
        self._process.join(_CLOSE_S)
        self._process.kill()
        self._process.join()

    def _receive(self, wait_s: float) -> Any:
        with _reporting_death():
            message = self._pipe.recv() if self._pipe.poll(wait_s) else None
        if isinstance(message, StimulusError):
            raise message
        return message


@contextlib.contextmanager
def _reporting_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise StimulusError("The stimulus window's process has ended.") from error


def _serve(pipe: Connection, brief: _Brief) -> None:
    os.dup2(2, 1)  # PsychoPy prints, and the caller's standard output may be JSON
    try:
        with contextlib.closing(_open_window(brief.settings)) as window, _sound(brief) as sound:
            _perform_orders(pipe, brief, window, *sound)
    except StimulusError as error:
        with contextlib.suppress(OSError):
            pipe.send(error)
    except (EOFError, ConnectionError, KeyboardInterrupt):
        pass  # the caller has closed the pipe, died or been interrupted


def _open_window(settings: WindowSettings) -> Any:
    try:
        from stimuli.presenter.window import Window

        return Window(settings)
    except StimulusError:
        raise
    except Exception as error:  # pyglet has a class for each platform's way of failing
        raise StimulusError(
            f"No window could be opened ({type(error).__name__}: {error}). This needs a screen "
            "with OpenGL; on Linux without one, use xvfb-run."
        ) from error


@contextlib.contextmanager
def _sound(brief: _Brief) -> Iterator[tuple[Speaker | None, str]]:
    """The speaker if one is wanted, or why there is none. The caller judges whether it matters."""
    speaker, problem = None, ""
    try:
        if brief.settings.sound:
            speaker = Speaker(brief.settings.sound_device, brief.clock)
    except StimulusError as error:
        problem = str(error)
    with contextlib.closing(speaker) if speaker else contextlib.nullcontext():
        yield speaker, problem


def _perform_orders(
    pipe: Connection, brief: _Brief, window: Any, speaker: Speaker | None, no_sound: str
) -> None:
    def flip() -> float:
        window.flip()
        return brief.clock()

    def spin(seconds: float) -> None:
        until_s = brief.clock() + seconds
        while brief.clock() < until_s:
            pass

    measured_hz = refresh.measure(flip, spin)
    display = window.display(refresh.settle(measured_hz, brief.settings))
    sink = brief.open_sink() if brief.open_sink else None
    vsync, sound = measured_hz is not None, speaker.description if speaker else ""
    pipe.send(Measured(display, window.size_px, vsync, window.screens, sound, no_sound))

    # A caller that hangs lets the pipe fill, which must never hold up a frame or Escape.
    outbox: queue.SimpleQueue[Report] = queue.SimpleQueue()
    threading.Thread(target=_post, args=(outbox, pipe), daemon=True).start()

    def report(shown: Report) -> None:
        if sink:
            sink(json.dumps(shown.marker), shown.time_s)
        outbox.put(shown)

    guard = Guard(brief.limits, display, screened=brief.screened, exposure_s=brief.exposure_s)
    paced = measured_hz is None
    stage = Stage(
        window,
        guard,
        clock=brief.clock,
        report=report,
        interrupted=pipe.poll,
        paced=paced,
        speaker=speaker,
    )
    while True:
        if pipe.poll(0.005):
            stage.perform(pipe.recv())
        stage.idle()


def _post(outbox: "queue.SimpleQueue[Report]", pipe: Connection) -> None:
    with contextlib.suppress(OSError):
        while True:
            pipe.send(outbox.get())
