"""Which interface to try next: ask, tell and recommend. Knows nothing of EEG or screens.

Names load on first use, so that describing a space does not import PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from calibration.errors import CalibrationError
from calibration.space import (
    DEPTH,
    METHODS,
    Choice,
    Constraint,
    Continuous,
    Fixed,
    Normal,
    Point,
    Space,
    ssvep_space,
)
from calibration.values import Estimate, Observation

if TYPE_CHECKING:
    from calibration.optimizer import Optimizer
    from calibration.population import Population

_LAZY = {"Optimizer": "optimizer", "Population": "population"}
__all__ = [
    "DEPTH",
    "METHODS",
    "CalibrationError",
    "Choice",
    "Constraint",
    "Continuous",
    "Estimate",
    "Fixed",
    "Normal",
    "Observation",
    "Optimizer",
    "Point",
    "Population",
    "Space",
    "ssvep_space",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
