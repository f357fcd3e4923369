"""Other optimisers, told each trial's score at its own frequency as the default is.

Each proposal is moved to the nearest interface within the limits. Each recommends the allowed
interface whose posterior mean over the targets is highest.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch

from bci_online.session.protocol.search import allowed
from bci_online.simulation.devices import DISPLAY
from bci_online.simulation.surfaces import Array
from benchmarks.optimiser.peers import LOW, SPAN, BoTorch, around
from benchmarks.optimiser.people import as_point, as_row
from benchmarks.search.chair import STUDY
from calibration import Point
from calibration.coding import Coding
from calibration.region import Region

_REGION = Region(Coding(STUDY.factors.space), [allowed(STUDY, DISPLAY)])
_SHIFTS = np.outer(STUDY.offsets_hz, np.eye(1, 5)) / SPAN


class _Peer:
    def __init__(self, seed: int) -> None:
        self._seen: list[Array] = []
        self._random = np.random.default_rng(seed)

    def ask(self) -> Point:
        return _REGION.coding.point(_REGION.nearest(_REGION.coding.rows([self._ask()])[0]))

    def tell(self, point: Point, score: float, *, trials: list[tuple[float, float]]) -> None:
        self._seen.append((as_row(point) - LOW) / SPAN)
        self._tell(point | {"frequency_hz": trials[0][0]}, score)

    def recommend(self) -> Point:
        rows = around(np.array(self._seen), self._random)
        means = self._mean((rows[:, None] + _SHIFTS).reshape(-1, 5)).reshape(len(rows), -1)
        return _REGION.coding.point(rows[_REGION.best(rows, means.mean(1))])

    def _ask(self) -> Point:
        raise NotImplementedError

    def _tell(self, point: Point, score: float) -> None:
        raise NotImplementedError

    def _mean(self, rows: Array) -> Array:
        raise NotImplementedError


class PiBO(_Peer):
    """BoTorch with πBO and the same priors. β is a tenth of the trials, as its paper advises."""

    def __init__(self, seed: int, trials: int) -> None:
        super().__init__(seed)
        self._search = BoTorch(seed, prior=True, beta=trials / 10)

    def _ask(self) -> Point:
        return self._search.ask()

    def _tell(self, point: Point, score: float) -> None:
        self._search.tell(point, score)

    def _mean(self, rows: Array) -> Array:
        model = self._search.fitted()
        with torch.no_grad():
            return model.posterior(torch.tensor(rows)[:, None]).mean.numpy()


class AEPsych(_Peer):
    """Its GP regression and qLogNEI, in the Python that ``AEPSYCH_PYTHON`` names."""

    def __init__(self, seed: int, trials: int) -> None:
        super().__init__(seed)
        worker = Path(__file__).with_name("aepsych_worker.py")
        command = [os.environ["AEPSYCH_PYTHON"], "-I", str(worker), str(seed)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._logs = tempfile.TemporaryDirectory()  # it writes them where it runs
        self._worker = subprocess.Popen(command, text=True, cwd=self._logs.name, **pipes)

    def _call(self, *message: object) -> list[float] | None:
        print(json.dumps(message), file=self._worker.stdin, flush=True)
        return json.loads(self._worker.stdout.readline())

    def _ask(self) -> Point:
        return as_point(LOW + SPAN * np.array(self._call("ask")))

    def _tell(self, point: Point, score: float) -> None:
        self._call("tell", ((as_row(point) - LOW) / SPAN).tolist(), score)

    def _mean(self, rows: Array) -> Array:
        return np.array(self._call("mean", rows.tolist()) or np.zeros(len(rows)))
