"""The time that a frame of 40 targets takes to draw, beside one PsychoPy Rect for each."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from bci_online.session.config.use import UseTable
from benchmarks.lab import virtual_screen
from stimuli import Arrangement, Interface, Scene
from stimuli.flicker import luminance_frames
from stimuli.presenter import WindowSettings

KINDS = {
    "Plain": {},
    "Pulses on a grey background": {"waveform": "square", "duty": 0.3, "background": 128},
    "Checkerboards": {"pattern": "checkerboard"},
    "A speller of checkerboards, with its text": {"pattern": "checkerboard"},
    "Gratings": {"pattern": "grating"},
    "Moving gratings": {"pattern": "motion"},
    "40 pictures on a grey background": {
        "images": [f"{n}.png" for n in range(40)],
        "background": 128,
    },
}


def table() -> Iterator[str]:
    yield "| 40 targets and a mark | `Rect`s, ms a frame | Ours | Ratio |\n|---|---|---|---|"
    with virtual_screen(), tempfile.TemporaryDirectory() as name:
        from psychopy import visual

        from stimuli.presenter.window import Window

        for number in range(40):
            Image.effect_noise((200, 200), 40).save(Path(name, f"{number}.png"))
        settings = WindowSettings(53, None, 60, 2.2, window_px=(1060, 600), image_folder=Path(name))
        window, plain = Window(settings), Scene(Interface(14, 255, 3, 1), Arrangement(40))
        rects = [
            visual.Rect(window.psychopy, size=(0.12, 0.2), pos=(x / 6 - 0.6, y / 4 - 0.5))
            for x, y in plain.arrangement.grid
        ]

        def draw_rects(values: np.ndarray) -> None:
            for rect, value in zip(rects, values, strict=True):
                rect.opacity = value
                rect.draw()

        def draw_ours(values: np.ndarray) -> None:
            window.draw_targets(values)
            window.draw_text("HELLO" * bool(scene.labels), header=True)
            window.draw_fixation(7)

        def cost_ms(draw: Callable[[np.ndarray], None], values: np.ndarray) -> float:
            start_s = time.perf_counter()
            draw(values)
            taken_s = time.perf_counter() - start_s
            window.flip()
            return 1000 * taken_s

        for title, changes in KINDS.items():
            scene = replace(
                plain.changed(**changes), labels=UseTable().captions[:40] * ("speller" in title)
            )
            window.load(scene, window.display(60), 0.6)
            shares = luminance_frames(scene, 60, 150)
            frames = zip(shares, window.targets.settings(shares), strict=True)
            costs = [(cost_ms(draw_rects, a), cost_ms(draw_ours, b)) for a, b in frames]
            theirs, ours = np.median(costs, axis=0)
            yield f"| {title} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |"
        window.close()
