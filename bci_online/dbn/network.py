"""A trained deep belief network as plain arrays. Using one needs no PyTorch."""

from collections.abc import Mapping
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


def softmax(logits: FloatArray) -> FloatArray:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
