"""How well and how fast selections are made."""

import math


def itr_bits_per_min(accuracy: float, targets: int, seconds_per_selection: float) -> float:
    """Wolpaw's information transfer rate, for an accuracy from 0 to 1; zero at or below chance.

    ``seconds_per_selection`` should include the time to shift the gaze.
    """
    if targets < 2 or accuracy <= 1 / targets:
        return 0.0
    bits = math.log2(targets) + accuracy * math.log2(accuracy)
    if accuracy < 1:
        bits += (1 - accuracy) * math.log2((1 - accuracy) / (targets - 1))
    return max(0.0, bits) * 60 / seconds_per_selection


def accuracy_interval(accuracy: float, trials: int, level: float = 0.95) -> tuple[float, float]:
    """Wilson's interval for an accuracy measured on independent trials."""
    from scipy.stats import binomtest  # here, so that reading a study file stays quick

    if trials == 0:
        return 0.0, 1.0
    low, high = binomtest(round(accuracy * trials), trials).proportion_ci(level, "wilson")
    return float(low), float(high)
