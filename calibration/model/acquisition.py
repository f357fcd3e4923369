"""Searches on the default model: for the most informative interface, and for the gentlest."""

from collections.abc import Callable

import numpy as np

from calibration.model.posterior import TuningPosterior
from calibration.numerics import Array, Mask, Rng
from calibration.region import Region

_RIVALS = 47  # the choices most able to overtake the present best
_OUTCOMES = 6  # imagined scores per candidate, shared out among its targets
_LOOKAHEAD = 7  # one trial is too noisy to change a mind, so this many are imagined
_BATCH = 48  # candidates, so that each batch stays in the cache
# Which way each factor is gentler. A whole range of one counts as much as that of another.
_GENTLER = {"colour": -1, "size_deg": -1, "depth": -1, "frequency_hz": 1}
_NEAR_CHANCE = 0.6  # that the gentlest is near enough to the best
_STEPS, _TRIES = (0.25, 0.12, 0.05), 80  # shares of a range, and the moves tried at each


def knowledge_gradient(posterior: TuningPosterior, candidates: Array, choices: Mask) -> Array:
    """How much better the best of the ``choices`` among the candidates is expected to be after
    one more observation at each, as a share of the peak.

    Each imagined score reweights the model's draws by its likelihood. Unlike a Gaussian update,
    such as BoTorch's, this sees that one score can decide between two distant peaks. The cued
    target is taken as unknown, so that what is shown never depends on the cue.
    """
    targets, draws = posterior.target_shares(candidates), posterior.draws
    shares = targets[choices].mean(1)
    lead = shares - shares[shares.mean(1).argmax()]
    promise = lead.clip(0).mean(1) + 0.02 * lead.mean(1)
    # The last column of ones gives each weighted mean its denominator in the same product.
    leads = np.vstack([lead[np.argsort(-promise)[:_RIVALS]], np.ones_like(lead[0])]).T
    if not posterior.scores.by_trial:
        targets = targets.mean(1, keepdims=True)
    noise = posterior.next_noise(targets.mean(2, keepdims=True)).astype(np.float32)
    noise /= _LOOKAHEAD**0.5 if posterior.scores.by_trial else 1
    expected = (draws.offset + draws.peak * targets) / noise
    jitter = np.random.default_rng(0).standard_normal(len(draws.peak), np.float32)
    each = -(-_OUTCOMES // targets.shape[1])
    picks = ((np.arange(each) + 0.5) / each * len(jitter)).astype(int)
    gains = []
    for some in np.split(expected, range(_BATCH, len(expected), _BATCH)):
        misfit = np.sort(some + jitter)[..., picks, None] - some[:, :, None]
        weights = np.exp(-0.5 * np.minimum(misfit**2, 60))
        sums = (weights.reshape(-1, len(jitter)) @ leads).reshape(len(some), -1, leads.shape[1])
        gains.append((sums[..., :-1].max(-1).clip(0) / sums[..., -1]).mean(-1))
    return np.concatenate(gains)


def candidate_rows(posterior: TuningPosterior, region: Region, best: Array, rng: Rng) -> Array:
    """Allowed rows that may beat ``best``: the draws' optima, sweeps, and mixtures of the two."""
    coding, optima = region.coding, posterior.optima(66, rng)
    optima[22:] = np.where(rng.random(optima[22:].shape) < 0.5, optima[22:], best)
    sweeps = [
        coding.sweep(best, a, int(4 / scale) + 1) for a, scale in enumerate(coding.length_scales)
    ]
    rows = region.pull(np.vstack([best, optima, *sweeps]), best)
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])] if rows.size else rows[:1]


def gentlest(
    posterior: TuningPosterior,
    region: Region,
    best: Array,
    within: float,
    acceptable: Callable[[Array], Mask],
    rng: Rng,
) -> Array:
    """The allowed row furthest from ``best`` in the gentle directions that probably keeps all but
    the share ``within`` of its response."""
    coding, found = region.coding, best
    ways = coding.ranged * np.array([_GENTLER.get(factor.name, 0) for factor in coding.factors])
    for step in _STEPS if ways.any() else ():
        moves = rng.random((_TRIES, len(ways))) * (rng.random((_TRIES, len(ways))) < 0.6)
        rows = np.vstack([best, found, coding.snap(found + ways * step * moves)])
        shares = posterior.shares(rows)
        near = ((shares >= (1 - within) * shares[0]).mean(1) >= _NEAR_CHANCE) & acceptable(rows)
        near &= shares.mean(1) >= (1 - within) * shares[0].mean()
        near[:2] = True
        found = region.best_row(rows[near], rows[near] @ ways)
    return found
