"""Calling a published decoder, which lives in an environment of its own because its pins clash.

with Peer() as peer:
    peer.fit("tdca", trials, labels, flicker, rate_hz=250, mains_hz=50)  # or "fbcca"
    reply = peer.predict(window[None])  # reply.labels, reply.seconds
"""

import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bci_online.arrays import FloatArray, IntArray
from bci_online.decoding.flicker import Flicker
from benchmarks.decoder import peer_worker

# The newest that run together.
PACKAGES = ("SSVEPAnalysisToolbox==0.0.5", "pyriemann==0.7", "pyntbci==1.9.0")
# The toolbox's own pin picks NumPy 1.23.0, which has no wheel and would be built without a BLAS.
_NEEDS = "numpy==1.23.5 scipy==1.13.0 scikit-learn==1.3.0 matplotlib==3.8.0 py7zr pooch tqdm mat73"
_HOME = Path(sys.prefix) / "peers"


@dataclass(frozen=True)
class Reply:
    """``seconds`` is the peer's own filtering and decoding, without the pipe to its process."""

    labels: IntArray
    scores: FloatArray  # (trials, bands, targets)
    seconds: float


def _python() -> Path:
    """The peers' interpreter, installed on first use."""
    python, done = _HOME / ("Scripts" if os.name == "nt" else "bin") / "python", _HOME / "installed"
    if not done.exists() or done.read_text() != " ".join(PACKAGES):
        if sys.version_info >= (3, 12):
            raise SystemExit("SSVEPAnalysisToolbox pins NumPy 1.23, so run this under Python 3.11.")
        print(f"Installing {', '.join(PACKAGES)} in {_HOME}", file=sys.stderr)
        venv.create(_HOME, with_pip=True)
        for arguments in (_NEEDS.split(), ["--no-deps", *PACKAGES]):
            subprocess.run([python, "-m", "pip", "install", "-q", *arguments], check=True)
        done.write_text(" ".join(PACKAGES))
    return python


class Peer:
    """One fitted decoder at a time. Trials are unfiltered, and (trials, channels, samples)."""

    def __init__(self) -> None:
        command = [str(_python()), "-I", peer_worker.__file__]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as ours is run
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=one_thread
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def fit(
        self,
        name: str,
        trials: FloatArray,
        labels: ArrayLike,
        flicker: Flicker,
        *,
        rate_hz: float,
        mains_hz: float,
        lead: int = 0,
        **settings: Any,
    ) -> float:
        """Fit cca, fbcca, etrca, tdca, "ms-cca + ms-etrca", rcca or riemann. Returns the seconds.

        The first ``lead`` samples only settle the filters. CCA and FBCCA take just the length.
        """
        setup = {"name": name, "rate_hz": rate_hz, "mains_hz": mains_hz, "lead": lead, **settings}
        setup |= {"frequencies_hz": flicker.frequencies_hz, "phases_deg": flicker.phases_deg}
        return self._ask(setup, trials=trials, labels=np.asarray(labels)).seconds

    def predict(self, trials: FloatArray) -> Reply:
        """Decide each trial."""
        return self._ask({}, trials=trials)

    def _ask(self, fields: dict[str, Any], **arrays: Any) -> Reply:
        assert self._process.stdin
        assert self._process.stdout
        peer_worker.send(self._process.stdin, fields, **arrays)
        answer, found = peer_worker.receive(self._process.stdout)
        return Reply(found["labels"], found["scores"], answer["seconds"])
