"""A trained state model: plain arrays, which need neither PyTorch nor scikit-learn."""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.dbn.network import Network, softmax
from bci_online.errors import UserError
from bci_online.features.smoothing import Dynamics
from bci_online.files import save_arrays
from bci_online.states.fluctuation import Fluctuation
from bci_online.states.method import Method, has_level
from bci_online.states.names import Feature, Kind, Smoothing
from bci_online.states.scale import Scale
from bci_online.states.tracking import Adaptation, Track, Tracker
from bci_online.states.windows import eeg_names
from bci_online.streams.signal import SignalInfo

FORMAT, VERSION = "bci-online state model", 2
WRONG_UNIT_NATS = 3.5  # half of ln 1000, the step from one unit to the next
_WILDEST = 8.0  # standard deviations: one wild feature must not outvote the rest
_SQUASHED = 1.5  # the limit of a squashed value, which keeps the variance near 1


@dataclass(frozen=True)
class Neighbours:
    """kNN over standardised ``points``, with votes weighted so that the classes count alike."""

    points: FloatArray
    labels: IntArray
    k: int

    def logits(self, standard: FloatArray) -> FloatArray:
        """The log of the votes (windows, classes)."""
        sizes = np.bincount(self.labels)
        half_norms = 0.5 * (self.points**2).sum(axis=1)
        votes = []
        for at in range(0, len(standard), 256):
            distance = half_norms - standard[at : at + 256] @ self.points.T
            nearest = self.labels[np.argpartition(distance, self.k - 1)[:, : self.k]]
            votes.append((nearest[:, :, None] == np.arange(len(sizes))).sum(axis=1))
        return np.log((np.concatenate(votes) * sizes.mean() / sizes + 0.5) / self.k)


@dataclass(frozen=True)
class Classifier:
    """Standardisation about the classes' common centre, then a network or neighbours."""

    centre: FloatArray
    scale: FloatArray
    rule: Network | Neighbours
    squash: bool = False

    def logits(self, features: FloatArray) -> FloatArray:
        """(windows, classes) from (windows, features)."""
        return self.rule.logits(standardised(features, self.centre, self.scale, self.squash))


def standardised(
    features: FloatArray, centre: FloatArray, scale: FloatArray, squash: bool
) -> FloatArray:
    """In standard deviations, or with ``squash`` their tanh. A missing value is at the centre."""
    standard = np.nan_to_num((features - centre) / scale)
    return _SQUASHED * np.tanh(standard) if squash else np.clip(standard, -_WILDEST, _WILDEST)


@dataclass(frozen=True)
class StateModel:
    """``sharpness`` scales the logits so that probabilities match the validation accuracy.

    ``level`` is the training EEG's median DE, and ``settings`` what validation chose. A model of
    ratings has a ``scale``. ``adaptation`` is the share of ``tracking.Adaptation``.
    """

    kind: Kind
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    method: Method
    dynamics: Dynamics
    classifier: Classifier
    sharpness: float
    level: float
    settings: dict[str, Any]
    fluctuation: Fluctuation | None = None
    scale: Scale | None = None
    adaptation: float = 0.0

    def tracker(self) -> Tracker:
        """A fresh one, for one recording or stream."""
        adapted = Adaptation(self.adaptation, self.classifier.centre) if self.adaptation else None
        return Tracker(self.dynamics, self.method.smoothing, self.fluctuation, adapted)

    def probabilities(self, track: Track) -> FloatArray:
        """(windows, classes)."""
        return softmax(self.sharpness * self.classifier.logits(track.features))

    def verdict(self, chances: FloatArray) -> tuple[str, dict[str, float]]:
        """The likeliest class and each one's probability by name, from ``chances`` (classes,)."""
        named = dict(zip(self.classes, chances.round(6).tolist(), strict=True))
        return self.classes[int(np.argmax(chances))], named

    def check(self, info: SignalInfo) -> None:
        """Refuse a source that lacks any of the model's electrodes."""
        present = eeg_names(info)
        if missing := [channel for channel in self.channels if channel not in present]:
            raise UserError(
                f'The state model needs {", ".join(missing)}, but "{info.name}" has '
                f"{', '.join(present)}. Train a model on these electrodes (state train --cap)."
            )

    def save(self, path: Path) -> None:
        """Write a new file."""
        facts = {"format": FORMAT, "version": VERSION, "method": asdict(self.method)}
        for name in ("kind", "classes", "channels", "adaptation", "sharpness", "level", "settings"):
            facts[name] = getattr(self, name)
        facts |= {"squash": self.classifier.squash, "scale": self.scale and asdict(self.scale)}
        rule = self.classifier.rule
        arrays = rule.to_arrays("network_") if isinstance(rule, Network) else asdict(rule)
        arrays |= {f"dynamics_{name}": value for name, value in asdict(self.dynamics).items()}
        arrays |= {"centre": self.classifier.centre, "scale": self.classifier.scale}
        if self.fluctuation:
            arrays["fluctuation"] = np.stack([self.fluctuation.spread, self.fluctuation.usual])
        save_arrays(path, {"facts": json.dumps(facts), **arrays})


def load_model(path: Path) -> StateModel:
    """Read a model that ``state train`` wrote."""
    if not Path(path).is_file():
        raise UserError(f"There is no state model {path}. Make one with bci-online state train.")
    try:
        with Path(path).open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        facts = json.loads(str(arrays["facts"]))
        if facts["format"] != FORMAT:
            raise ValueError(facts["format"])
        if facts["version"] <= VERSION:
            return _assemble(facts, arrays)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise UserError(
            f"{path} is not a state model, or is damaged. Make one with bci-online state train."
        ) from None
    raise UserError(f"{path} was made by a newer bci-online. Upgrade, or train it again.")


def _assemble(facts: dict[str, Any], arrays: dict[str, Any]) -> StateModel:
    rule: Network | Neighbours
    if "points" in arrays:
        rule = Neighbours(arrays["points"], arrays["labels"], int(arrays["k"]))
    else:
        rule = Network.from_arrays(arrays, "network_")
    stored, channels, fluctuation = facts["method"], tuple(facts["channels"]), None
    method = Method(
        Feature(stored["feature"]),
        Smoothing(stored["smoothing"]),
        stored["normalise"],
        stored.get("fluctuations", False),
        tuple(stored.get("bands", Method.bands)),
    )
    if method.fluctuations:
        fluctuation = Fluctuation(has_level(method, channels), *arrays["fluctuation"])
    kind = Kind(facts["kind"])
    return StateModel(
        Kind.PAPER if kind == Kind.DBN and facts["version"] == 1 else kind,
        tuple(facts["classes"]),
        channels,
        method,
        Dynamics(*(arrays[f"dynamics_{n}"] for n in ("mean", "transition", "drift", "noise"))),
        Classifier(arrays["centre"], arrays["scale"], rule, facts.get("squash", False)),
        float(facts["sharpness"]),
        float(facts["level"]),
        facts["settings"],
        fluctuation,
        Scale(**facts["scale"]) if facts.get("scale") else None,
        float(facts["adaptation"]),
    )
