"""A trained deep belief network as plain arrays. Using one needs no PyTorch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bci_online.arrays import FloatArray


@dataclass(frozen=True)
class Network:
    """Standardisation, sigmoid layers and a linear label layer. Weights are (inputs, outputs)."""

    mean: FloatArray
    scale: FloatArray
    weights: tuple[FloatArray, ...]
    biases: tuple[FloatArray, ...]

    def logits(self, features: FloatArray) -> FloatArray:
        """The label layer's output (..., outputs) for ``features`` (..., inputs)."""
        units = (features - self.mean) / self.scale
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            units = 0.5 + 0.5 * np.tanh(0.5 * (units @ weight + bias))
        return units @ self.weights[-1] + self.biases[-1]

    def to_arrays(self, prefix: str = "") -> dict[str, FloatArray]:
        """Named arrays for ``numpy.savez``."""
        arrays = {"mean": self.mean, "scale": self.scale}
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weight{layer}": weight, f"bias{layer}": bias}
        return {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, FloatArray], prefix: str = "") -> Self:
        """The inverse of ``to_arrays``; other names are ignored."""
        layers = range(sum(name.startswith(f"{prefix}weight") for name in arrays))

        def get(name: str) -> FloatArray:
            return np.asarray(arrays[prefix + name], float)

        return cls(
            get("mean"),
            get("scale"),
            tuple(get(f"weight{layer}") for layer in layers),
            tuple(get(f"bias{layer}") for layer in layers),
        )


def averaged(members: Sequence[Network]) -> Network:
    """One network whose logits are the mean of the members', which have equally many hidden layers.

    Their layers stand side by side, and their standardisation goes into the first.
    """
    from scipy.linalg import block_diag

    first = np.hstack([member.weights[0] / member.scale[:, None] for member in members])
    shift = np.concatenate([(m.mean / m.scale) @ m.weights[0] for m in members])
    _, *middle, last = zip(*(member.weights for member in members), strict=True)
    *hidden, label = zip(*(member.biases for member in members), strict=True)
    biases = [np.concatenate(layer) for layer in hidden]
    return Network(
        np.zeros(len(first)),
        np.ones(len(first)),
        (first, *(block_diag(*layer) for layer in middle), np.vstack(last) / len(members)),
        (biases[0] - shift, *biases[1:], np.mean(label, axis=0)),
    )


def softmax(logits: FloatArray) -> FloatArray:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
