"""The published packages' decoders, served over standard input and output.

This file runs in the peers' own environment and imports nothing of the project's.
"""

import io
import json
import struct
import sys
import time
import warnings
from typing import IO, Any

import numpy as np
from scipy import signal

Array = Any


def send(pipe: IO[bytes], fields: dict[str, Any], **arrays: Array) -> None:
    """Write one message."""
    archive = io.BytesIO()
    np.savez(archive, fields=json.dumps(fields), **arrays)
    pipe.write(struct.pack("<Q", archive.tell()) + archive.getvalue())
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Read one message."""
    if not (size := pipe.read(8)):
        raise EOFError
    arrays = dict(np.load(io.BytesIO(pipe.read(struct.unpack("<Q", size)[0]))))
    return json.loads(str(arrays.pop("fields"))), arrays


class Toolbox:
    """SSVEPAnalysisToolbox, behind the filter bank that it suggests, designed only once."""

    def __init__(self, name: str, setup: dict[str, Any]) -> None:
        from SSVEPAnalysisToolbox import algorithms

        self.setup, rate_hz = setup, setup["rate_hz"]
        notch = signal.tf2sos(*signal.iirnotch(setup["mains_hz"], 35, fs=rate_hz))
        self.bank = []
        for band in range(1, 2 if name == "cca" else setup.get("bands", 5) + 1):
            edges = [8 * band, 90], [8 * band - 2, 100]
            order, corners = signal.cheb1ord(*edges, 3, 40, fs=rate_hz)
            sections = signal.cheby1(order, 0.5, corners, "bandpass", fs=rate_hz, output="sos")
            self.bank.append(np.vstack([notch, sections]))
        weights = {"weights_filterbank": [(m + 1) ** -1.25 + 0.25 for m in range(len(self.bank))]}
        self.harmonics = 3 if name == "cca" else 5
        self.model = {
            "cca": lambda: algorithms.SCCA_qr(**weights),
            "fbcca": lambda: algorithms.SCCA_qr(**weights),
            "etrca": lambda: algorithms.ETRCA(**weights),
            "tdca": lambda: algorithms.TDCA(n_component=8, n_delay=4, **weights),
            "ms-cca + ms-etrca": lambda: algorithms.MSCCA_and_MSETRCA(**weights),
        }[name]()

    def bands(self, trials: Array) -> list[Array]:
        """Each trial as (bands, channels, samples), unless it is so already."""
        if trials.ndim == 4:
            return list(trials)
        padding = min(trials.shape[2] - 1, round(0.4 * self.setup["rate_hz"]))
        bands = [signal.sosfiltfilt(sections, trials, padlen=padding) for sections in self.bank]
        return list(np.stack(bands, axis=1)[..., self.setup["lead"] :])

    def fit(self, trials: Array, labels: Array) -> None:
        """Learn, and prepare the references."""
        from SSVEPAnalysisToolbox.utils.algsupport import gen_ref_sin

        setup, bands = self.setup, self.bands(trials)
        references = [
            gen_ref_sin(hz, setup["rate_hz"], bands[0].shape[2], self.harmonics, np.radians(phase))
            for hz, phase in zip(setup["frequencies_hz"], setup["phases_deg"], strict=True)
        ]
        self.model.fit(
            X=bands, Y=labels.tolist(), ref_sig=references, freqs=setup["frequencies_hz"]
        )

    def predict(self, trials: Array) -> tuple[Array, Array]:
        """The labels, and each band's correlation with each target."""
        return self.model.predict(self.bands(trials))


class Riemann:
    """pyRiemann on the covariance of narrow bands around each target (Kalunga et al. 2016)."""

    def __init__(self, setup: dict[str, Any]) -> None:
        from pyriemann.classification import MDM, TSclassifier
        from pyriemann.estimation import Covariances
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        self.lead, half_hz = setup["lead"], setup["half_width_hz"]
        centres_hz = np.outer(setup["frequencies_hz"], range(1, setup["harmonics"] + 1)).ravel()
        self.bank = [
            signal.butter(
                2, [hz - half_hz, hz + half_hz], "band", fs=setup["rate_hz"], output="sos"
            )
            for hz in centres_hz
        ]
        tangent = TSclassifier(clf=LogisticRegression(max_iter=300))
        self.model = make_pipeline(Covariances("oas"), tangent if setup["tangent"] else MDM())

    def bands(self, trials: Array) -> Array:
        """The bands side by side, as more channels."""
        level = trials - trials[..., :1]
        return np.hstack([signal.sosfilt(sos, level)[..., self.lead :] for sos in self.bank])

    def fit(self, trials: Array, labels: Array) -> None:
        """Learn."""
        self.model.fit(self.bands(trials), labels)

    def predict(self, trials: Array) -> tuple[Array, Array]:
        """The labels, and no scores."""
        return self.model.predict(self.bands(trials)), []


class Reconvolution:
    """PyntBCI's rCCA (Thielen et al. 2015, 2021), with a response to each on and off edge.

    Its trials begin at the onset, so it sees a little more EEG than the others do.
    """

    def __init__(self, setup: dict[str, Any]) -> None:
        from pyntbci.classifiers import rCCA

        rate_hz, refresh_hz = setup["rate_hz"], setup["refresh_hz"]
        self.first = setup["lead"] - round(setup["start_s"] * rate_hz)
        frames = np.floor(np.arange(round(2 * rate_hz)) / rate_hz * refresh_hz)
        cycles = np.outer(setup["frequencies_hz"], frames / refresh_hz)
        cycles += np.array(setup["phases_deg"])[:, None] / 360
        self.model = rCCA(
            ((cycles + 1e-9) % 1 < 0.5).astype(int),
            round(rate_hz),
            event="refe",
            onset_event=True,
            encoding_length=0.3,
            decoding_length=setup["taps"] * 2 / rate_hz,
            decoding_stride=2 / rate_hz,
            gamma_x=1e-3,
            gamma_m=1e-2,
        )

    def fit(self, trials: Array, labels: Array) -> None:
        """Learn."""
        self.model.fit(trials[..., self.first :], labels)

    def predict(self, trials: Array) -> tuple[Array, Array]:
        """The labels, and no scores."""
        return self.model.predict(trials[..., self.first :]), []


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """A message with a decoder's name fits one, and any other asks it for decisions."""
    while requests.peek(1):  # type: ignore[attr-defined]
        setup, arrays = receive(requests)
        start_s = time.perf_counter()
        labels = scores = np.empty(0)
        if name := setup.get("name"):
            own = {"riemann": Riemann, "rcca": Reconvolution}.get(name)
            peer = own(setup) if own else Toolbox(name, setup)
            peer.fit(arrays["trials"], arrays["labels"])
        else:
            labels, scores = peer.predict(arrays["trials"])
        seconds = time.perf_counter() - start_s
        send(replies, {"seconds": seconds}, labels=labels, scores=np.real(scores))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    serve(sys.stdin.buffer, output)
