"""The knowledge gradient, and the searches for the best and the most informative interface."""

from collections.abc import Callable

import numpy as np

from calibration.belief import Belief
from calibration.numerics import Array, Mask, Rng
from calibration.region import Region

_RIVALS = 47  # the choices most able to overtake the present best
_OUTCOMES = 6  # imagined scores per candidate, shared out among its targets
_LOOKAHEAD = 7  # one trial is too noisy to change a mind, so this many are imagined
_BATCH = 48  # candidates, so that each batch stays in the cache


def knowledge_gradient(belief: Belief, candidates: Array, choices: Mask) -> Array:
    """How much better the best of the ``choices`` among the candidates is expected to be after
    one more observation at each, as a share of the peak.

    Each imagined score reweights the model's draws by its likelihood. Unlike a Gaussian update,
    this sees that one score can decide between two distant peaks. The cued target is taken as
    unknown, so that what is shown never depends on the cue.
    """
    targets, draws = belief.target_shares(candidates), belief.draws
    shares = targets[choices].mean(1)
    lead = shares - shares[shares.mean(1).argmax()]
    promise = lead.clip(0).mean(1) + 0.02 * lead.mean(1)
    # The last column of ones gives each weighted mean its denominator in the same product.
    leads = np.vstack([lead[np.argsort(-promise)[:_RIVALS]], np.ones_like(lead[0])]).T
    if not belief.scores.by_trial:
        targets = targets.mean(1, keepdims=True)
    noise = belief.next_noise(targets.mean(2, keepdims=True)).astype(np.float32)
    noise /= _LOOKAHEAD**0.5 if belief.scores.by_trial else 1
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


def maximise(value: Callable[[Array], Array], region: Region, starts: Array, rng: Rng) -> Array:
    """The allowed row of highest value: the best start, improved by sweeps and small steps."""
    cube = region.cube

    def better(rows: Array) -> Array:
        found = region.best(rows, value(rows))
        return region.pool[0] if found is None else rows[found]

    best = better(np.vstack([cube.snap(starts), region.pool[:8]]))
    for axis in range(len(cube.factors)):
        best = better(np.vstack([best, cube.sweep(best, axis, 33)]))
    for spread in (0.06, 0.02):
        best = better(np.vstack([best, cube.jitter(np.tile(best, (32, 1)), spread, rng)]))
    return best


def contenders(belief: Belief, region: Region, best: Array, rng: Rng) -> Array:
    """Allowed rows that may beat ``best``: the draws' optima, sweeps, and mixtures of the two."""
    cube, optima = region.cube, belief.optima(66, rng)
    optima[22:] = np.where(rng.random(optima[22:].shape) < 0.5, optima[22:], best)
    sweeps = [cube.sweep(best, a, int(4 / scale) + 1) for a, scale in enumerate(cube.length_scales)]
    rows = region.pull(np.vstack([best, optima, *sweeps]), best)
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])] if rows.size else rows[:1]
