"""The search methods. To add one, subclass ``Strategy`` and name it here and in ``METHODS``."""

from calibration.strategies.base import Strategy
from calibration.strategies.latin import Latin
from calibration.strategies.orthogonal import Orthogonal
from calibration.strategies.published import Published
from calibration.strategies.random import Random
from calibration.strategies.tuning import Tuning
from calibration.strategies.unwarped import Unwarped

STRATEGIES: dict[str, type[Strategy]] = {
    "tuning": Tuning,
    "published": Published,
    "unwarped": Unwarped,
    "latin": Latin,
    "orthogonal": Orthogonal,
    "random": Random,
}
