"""The time that a frame of 40 targets takes to draw, beside one PsychoPy Rect for each."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.lab import virtual_screen
from stimuli import Arrangement, Interface, Scene
from stimuli.flicker import luminance_frames
from stimuli.presenter import WindowSettings


def table() -> Iterator[str]:
    yield "| Targets | `Rect`s, ms a frame | Ours | Ratio |\n|---|---|---|---|"
    with virtual_screen():
        from psychopy import visual

        from stimuli.presenter.window import Window

        window = Window(WindowSettings(53, None, 60, 2.2, window_px=(1060, 600)))
        scene = Scene(Interface(14, 255, 3, 1), Arrangement(40))
        window.load(scene, window.display(60), 0.6)
        rects = [
            visual.Rect(window.psychopy, size=(0.12, 0.2), pos=(x / 6 - 0.6, y / 4 - 0.5))
            for x, y in scene.arrangement.grid
        ]

        def draw_rects(values: np.ndarray) -> None:
            for rect, value in zip(rects, values, strict=True):
                rect.opacity = value
                rect.draw()

        costs_ms: list[list[float]] = [[], []]
        for values in luminance_frames(scene, 60, 300):
            for draw, cost_ms in zip((draw_rects, window.draw_targets), costs_ms, strict=True):
                start_s = time.perf_counter()
                draw(values)
                cost_ms.append(1000 * (time.perf_counter() - start_s))
                window.flip()
        window.close()
    theirs, ours = np.median(costs_ms, axis=1)
    yield f"| 40 | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |"
