"""What the EEG looked like under one interface: its spectra, and the response at each electrode."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features.response import finite_mean
from bci_online.session.events import Block, Point
from bci_online.session.log.course import Course


@dataclass(frozen=True)
class Responses:
    """Means over ``blocks``, which all showed one interface."""

    blocks: list[Block]

    @classmethod
    def of(cls, course: Course, interface: Point | None) -> Self | None:
        """On this interface or, if it has no score, on the one with the most trials and then the
        best score."""
        scored = [b for b in course.blocks.values() if b.score is not None and not b.discarded]
        if not scored:
            return None

        def showing(point: Point | None) -> list[Block]:
            return [block for block in scored if block.interface == point]

        def rank(block: Block) -> tuple[int, float]:
            return sum(same.trials_used for same in showing(block.interface)), block.score or 0.0

        return cls(showing(interface) or showing(max(scored, key=rank).interface))

    @property
    def interface(self) -> Point:
        return self.blocks[0].interface

    @property
    def numbers(self) -> list[int]:
        """The blocks, counted from 1."""
        return [block.block + 1 for block in self.blocks]

    @property
    def measure(self) -> str:
        """What ``by_channel`` holds. ERSP needs a baseline."""
        return "ERSP" if all(block.ersp_by_channel for block in self.blocks) else "SNR"

    @property
    def by_channel(self) -> dict[str, float]:
        """NaN for an electrode that was never usable."""
        return self._by_channel(ersp=self.measure == "ERSP")

    @property
    def snr_db(self) -> dict[str, float]:
        """At each electrode that was ever usable."""
        ratios = self._by_channel(ersp=False).items()
        return {label: float(10 * np.log10(ratio)) for label, ratio in ratios if ratio > 0}

    def _by_channel(self, *, ersp: bool) -> dict[str, float]:
        each = [block.ersp_by_channel if ersp else block.snr_by_channel for block in self.blocks]
        labels = list(dict.fromkeys(label for values in each for label in values))
        table = np.array([[values.get(label) for label in labels] for values in each], float)
        return dict(zip(labels, finite_mean(table, axis=0).tolist(), strict=True))

    @property
    def spectra(self) -> dict[str, tuple[list[float], FloatArray]]:
        """Frequencies in Hz and mean power, for "Baseline" if there was one, and "Flicker"."""
        found = [block.spectra for block in self.blocks if block.spectra]
        powers = {
            "Baseline": [one.baseline for one in found if one.baseline],
            "Flicker": [one.flicker for one in found],
        }
        return {
            name: (found[0].frequencies_hz, np.mean(rows, axis=0))
            for name, rows in powers.items()
            if rows
        }
