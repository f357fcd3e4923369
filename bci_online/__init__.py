"""A real-time SSVEP brain-computer interface that tunes itself to the person in the chair.

Names load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bci_online.errors import UserError

if TYPE_CHECKING:
    from bci_online.decoding.decoder import Decoder, PipelineDecoder
    from bci_online.decoding.objectives.objective import CuedTrial, Objective
    from bci_online.rehearsal import rehearse
    from bci_online.results.session import load_session
    from bci_online.session.config.factors import Factor
    from bci_online.simulation.person import Traits, VirtualPerson
    from bci_online.streams.selections import selections

_MODULES = {
    "CuedTrial": "decoding.objectives.objective",
    "Decoder": "decoding.decoder",
    "Factor": "session.config.factors",
    "Objective": "decoding.objectives.objective",
    "PipelineDecoder": "decoding.decoder",
    "Traits": "simulation.person",
    "VirtualPerson": "simulation.person",
    "load_session": "results.session",
    "rehearse": "rehearsal",
    "selections": "streams.selections",
}
__all__ = ["UserError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"bci_online.{_MODULES[name]}"), name)
    raise AttributeError(f"bci_online has no {name}")
