"""Posterior draws of the tuning-curve model, from many short Gibbs chains side by side.

    score = offset + peak · ∏ curveₐ(xₐ) · (1 + g(x)) · exp(−fatigue · effort) + noise

The chains start afresh from an importance sample at every fit. So the posterior is a function of
the history and the seed alone, and a fit's cost does not depend on the fits before it.
Arrays are (blocks, chains) in single precision. A prior below is assumed unless it names a source.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.model.curves import LIBRARY_SIZE, fatigue_rates
from calibration.numerics import Array, Indices, Rng, draw
from calibration.scores import Scores

_CHAINS = 128
_PARTICLES = 2048
_FEW_BLOCKS = 20  # with more the posterior has fewer modes, and needs fewer chains and particles
_MANY_BLOCKS = 64
_BURN_IN, _KEPT = 5, 5  # sweeps
_GROUPS, _OFFERS = 4, 64  # each group of chains is offered its own few curves at every step
# The noise at the peak, as a share of it: of a steady block, of a rough one and of a single trial.
_NOISES, _NOISE_LOG_SD = np.array([0.115, 0.25, 0.42], np.float32), 0.38
_GROWTHS = np.array([0.0, 0.6, 0.93], np.float32)  # the share of its variance that needs a response
_GROWTH_POWER = 1.6  # between signal times noise (1) and a wavering gain (2)
# Their prior odds, for blocks and for single trials. The latter are from the Kalunga set.
_NOISE_ODDS = np.array([[0.6, 0.15, 0.25], [0.02, 0.13, 0.85]])
_GROWTH_ODDS = np.array([[0.6, 0.25, 0.15], [0.02, 0.13, 0.85]])
# The sd of g as a share of the response, and the odds of each for its smooth and its rough part.
SPREADS = np.array([0.01, 0.03, 0.07, 0.15, 0.3], np.float32)
SPREAD_ODDS = np.array([[0.05, 0.3, 0.27, 0.22, 0.16], [0.2, 0.25, 0.25, 0.2, 0.1]], np.float32)
_LEVEL_SD = 0.06  # trials' level drifts with attention and with what was shown before; assumed
_EXTREME = 0.03  # this share of the draws' peaks is drawn in at each end
_PEAK_SD = 0.3  # of the peak about the chain's scale, which ties it to the noise
# Written priors tend to fail together: the log odds that one more is far off, after 0, 1, 2+ are.
_ANOTHER_CONFLICT = np.array([-0.25, 0.9, 0.0], np.float32)
_WIDE, _WIDE_ODDS, _WILD_ODDS = 3.0, 0.02, 0.004  # blocks with thrice the noise, or any score
_LAPSE_ODDS, _LAPSE_NOISE = 0.04, 0.11  # single trials that score about 0 whatever was shown
_MOST_EFFORT = 60  # blocks' work, beyond which time is compressed: nobody tires without end
_MINOR = 0.85  # a factor whose curves average more than this changes the scores little


@dataclass(frozen=True)
class Draws:
    """One entry per draw along the last axis, but for the last three, which are their means."""

    curves: Indices  # (factors and then fatigue, draws), into the libraries
    peak: Array
    offset: Array
    noise: Array
    growth: Array
    misfit: Array  # (blocks, draws): what the curves leave for g and the noise
    precision: Array  # (blocks,) of the noise
    fatigue_gain: Array  # (blocks,): the share of the rested response that was left
    variances: Array  # of g's smooth and rough part


def noise_growth(growth: Array | float, shares: Array) -> Array:
    """The noise's variance at these shares of the peak, over that at the peak."""
    return 1 - growth + growth * shares.clip(0, 1.5) ** np.float32(_GROWTH_POWER)


def _densities(scores: Scores, misfit: Array, learned: Array, scale: Array) -> tuple[Array, ...]:
    """Each block's density as an ordinary, a noisy and an empty one, and its ordinary variance."""
    variance = scores.known_variance[:, None] + scores.noise_share[:, None] * learned
    exponent, height = -0.5 * misfit**2 / variance, 0.4 / np.sqrt(variance)
    ordinary = height * np.exp(np.maximum(exponent, -40))
    wide = _WIDE_ODDS / _WIDE * height * np.exp(np.maximum(exponent / _WIDE**2, -40))
    reach = scale + abs(misfit)
    wild = _WILD_ODDS / 4 * np.sqrt(scale / reach) / reach
    if scores.by_trial and scores.zero_based:
        blank = _LAPSE_NOISE * scale
        lapse = np.exp(np.maximum(-0.5 * (scores.values[:, None] / blank) ** 2, -40))
        wild += _LAPSE_ODDS * (scores.noise_share[:, None] == 1) * 0.4 / blank * lapse
    return ordinary, wide, wild, variance


def _log_likelihood(scores: Scores, misfit: Array, learned: Array, scale: Array) -> Array:
    ordinary, wide, wild, _ = _densities(scores, misfit, learned, scale)
    return np.log(ordinary + wide + wild).sum(0)


def _resample(log_weights: Array, count: int, rng: Rng) -> Indices:
    """``count`` particles, with the weights tempered until enough different ones survive."""
    for power in 0.7 ** np.arange(30):
        weights = np.exp(power * (log_weights - log_weights.max()).astype(float))
        if weights.sum() ** 2 / (weights**2).sum() >= count / 5:
            break
    ticks = (np.arange(count) + rng.random()) / count * weights.sum()
    return rng.permutation(np.searchsorted(weights.cumsum()[:-1], ticks))


class _Residual:
    """One part of g in every chain, along the principal modes of its correlation."""

    def __init__(self, correlation: Array, odds: Array, chains: int) -> None:
        centred = correlation - correlation.mean(0)  # a constant belongs to the peak height
        power, modes = np.linalg.eigh(centred - centred.mean(1, keepdims=True))
        kept = power >= min(2e-3, power[-1])  # the others are too faint to measure
        self.modes = modes[:, kept].astype(np.float32)
        self.sizes = np.sqrt(power[kept, None].clip(1e-12)).astype(np.float32)
        self.log_odds = np.log(odds)[:, None]
        self.values: Array = np.zeros((len(correlation), chains), np.float32)
        self.spread: Array = np.zeros(chains, np.float32)

    def draw(self, pull: Array, held: Array, rng: Rng) -> None:
        """Given data of precision ``held`` whose weighted values are ``pull``. Imputed data top
        every block up to the same precision, which makes the posterior diagonal in the modes."""
        full = held.max(0) + 1e-6
        wobble = rng.standard_normal(held.shape, np.float32)
        seen = self.modes.T @ (pull + (full - held) * self.values + np.sqrt(full - held) * wobble)
        variance = (SPREADS[:, None, None] * self.sizes) ** 2 + 1 / full
        evidence = -0.5 * ((seen / full) ** 2 / variance + np.log(variance)).sum(1)
        self.spread = SPREADS[draw(evidence + self.log_odds, rng)]
        gain = self.spread * self.sizes
        certainty = 1 + gain**2 * full
        wobble = rng.standard_normal(gain.shape, np.float32) / np.sqrt(certainty)
        self.values = self.modes @ (gain * (gain * seen / certainty + wobble))


class _Chains:
    def __init__(
        self,
        scores: Scores,
        tables: Sequence[Array],
        conflicts: Array,
        correlations: Array,
        rng: Rng,
    ) -> None:
        self.scores, self.tables, self.conflicts, self.rng = scores, tables, conflicts, rng
        self.count = _CHAINS if len(scores) <= _MANY_BLOCKS else _CHAINS // 2
        self.y = scores.values[:, None]
        self.residuals = [
            _Residual(correlation, odds, self.count)
            for correlation, odds in zip(correlations, SPREAD_ODDS, strict=False)
        ]
        self.g: Array = np.zeros((len(scores), self.count), np.float32)
        self.precision = self.g
        self._start()

    def _prior(self, values: Array, odds: Array, count: int) -> Array:
        return values[self.rng.choice(len(values), count, p=odds[int(self.scores.by_trial)])]

    def _normal(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape, np.float32)

    def _start(self) -> None:
        """Weigh draws from the prior, each scaled to the scores with none or a few clipped."""
        count = len(self.scores)
        particles = min(_PARTICLES, max(2 * self.count, _FEW_BLOCKS * _PARTICLES // count))
        curves = self.rng.integers(LIBRARY_SIZE, size=(len(self.tables), particles))
        shape = np.ones((count, particles), np.float32)
        for table, chosen in zip(self.tables, curves, strict=True):
            shape *= table.take(chosen, 1)
        clipped = np.minimum([0, 0, 0, 1, 1, 2, count // 4], (count - 1) // 2)
        limit = np.sort(abs(self.y[:, 0]))[::-1][self.rng.choice(clipped, particles)]
        y = self.y.clip(-limit, limit)
        level, mean = (0, 0) if self.scores.zero_based else (y.mean(0), shape.mean(0))
        power = ((shape - mean) ** 2).sum(0) + 0.01
        fitted = ((shape - mean) * (y - level)).sum(0).clip(0) / power
        scatter = np.sqrt(((y - level - fitted * (shape - mean)) ** 2).mean(0))
        usual = self._prior(_NOISES, _NOISE_ODDS, particles)
        growth = self._prior(_GROWTHS, _GROWTH_ODDS, particles)
        peak = np.maximum(fitted, scatter / (3 * usual) + 0.05)
        offset = level - peak * mean
        noise = peak * usual * np.exp(_NOISE_LOG_SD * self._normal(particles))
        learned = noise**2 * noise_growth(growth, shape)
        fit = _log_likelihood(self.scores, self.y - offset - peak * shape, learned, peak)
        kept = _resample(fit + np.log(noise / np.sqrt(power + usual**2)), self.count, self.rng)
        self.curves, self.peak, self.scale = curves[:, kept], peak[kept], peak[kept]
        self.offset, self.noise, self.growth = offset[kept], noise[kept], growth[kept]
        self.parts = np.stack([t.take(c, 1) for t, c in zip(self.tables, self.curves, strict=True)])

    def _fit(self) -> tuple[Array, Array]:
        """Each block's misfit, and its share of the peak."""
        shares = self.parts.prod(0) * (1 + self.g)
        return self.y - self.offset - self.peak * shares, shares

    def sweep(self, axes: Sequence[int]) -> None:
        self._draw_noise()
        for axis in axes:
            self._draw_curve(axis, self.precision)
        mean = self.peak * self.parts.prod(0)
        for part in self.residuals:
            others = self.g - part.values
            pull = self.precision * mean * (self.y - self.offset - mean * (1 + others))
            part.draw(pull, self.precision * mean**2, self.rng)
            self.g = others + part.values

    def _draw_noise(self) -> None:
        """Update scale and noise, sort the blocks into kinds, and set their precision."""
        tie, loose = _PEAK_SD**-2, _NOISE_LOG_SD**-2
        off = np.log(self.noise / (_NOISES[:, None] * self.scale))
        odds = np.log(_NOISE_ODDS[int(self.scores.by_trial)], dtype=np.float32)[:, None]
        usual = _NOISES[draw(odds - loose / 2 * off**2, self.rng)]
        total = tie + loose + 0.1  # the last is a faint pull to the scores' own size
        centre = tie * (np.log(self.peak) + _PEAK_SD**2 / 2) + loose * np.log(self.noise / usual)
        self.scale = np.exp(centre / total + self._normal(self.count) / total**0.5).clip(1e-2, 1e5)
        misfit, shares = self._fit()
        step = 1.6 / (loose + len(self.scores)) ** 0.5
        offer = np.maximum(self.noise * np.exp(step * self._normal(self.count)), 0.01 * self.scale)
        other = self._prior(_GROWTHS, _GROWTH_ODDS, self.count)
        growth = np.where(self.rng.random(self.count) < 0.5, other, self.growth)
        learned = self.noise**2 * noise_growth(self.growth, shares)
        offered = offer**2 * noise_growth(growth, shares)
        old, new = (
            _log_likelihood(self.scores, misfit, variance, self.scale)
            - loose / 2 * np.log(noise / (usual * self.scale)) ** 2
            for noise, variance in ((self.noise, learned), (offer, offered))
        )
        taken = new - old > -self.rng.exponential(size=self.count)
        self.noise = np.where(taken, offer, self.noise)
        self.growth, learned = (
            np.where(taken, growth, self.growth),
            np.where(taken, offered, learned),
        )
        ordinary, wide, wild, variance = _densities(self.scores, misfit, learned, self.scale)
        tick = self.rng.random(misfit.shape, np.float32) * (ordinary + wide + wild)
        trust = np.where(tick < ordinary + wide, _WIDE**-2, 1e-9).astype(np.float32)
        self.precision = np.where(tick < ordinary, 1, trust) / variance

    def _draw_curve(self, axis: int, precision: Array) -> None:
        """Choose between the chain's curve and some offers, with peak and offset integrated out."""
        own = self.parts[axis].copy()
        self.parts[axis] = 1 + self.g
        rest = self.parts.prod(0)
        batches = self.rng.integers(LIBRARY_SIZE // _OFFERS, size=_GROUPS)
        offered = batches[:, None] * _OFFERS + np.arange(_OFFERS)
        offers = self.tables[axis].reshape(len(own), -1, _OFFERS).take(batches, 1)

        def sums(weight: Array, mine: Array, others: Array) -> Array:
            """Σ weight · curve over the blocks, as (1 + offers, chains)."""
            total = np.empty((1 + _OFFERS, _GROUPS, self.count // _GROUPS), np.float32)
            total[0].flat = (weight * mine).sum(0)
            grouped = weight.reshape(len(weight), _GROUPS, -1).swapaxes(0, 1)
            np.matmul(others.transpose(1, 2, 0), grouped, out=total[1:].swapaxes(0, 1))
            return total.reshape(-1, self.count)

        weighted, total = precision * rest, precision.sum(0)
        level = 0 if self.scores.zero_based else (precision * self.y).sum(0) / total
        prior_precision = (_PEAK_SD * self.scale) ** -2
        power = sums(weighted * rest, own**2, offers**2)
        if not self.scores.zero_based:
            power = np.maximum(power - sums(weighted, own, offers) ** 2 / total, 0)
        power += prior_precision
        match = np.maximum(
            sums(weighted * (self.y - level), own, offers) + prior_precision * self.scale, 0
        )
        held = self.conflicts[np.arange(len(self.curves))[:, None], self.curves]
        odds = _ANOTHER_CONFLICT.take((held.sum(0) - held[axis]).astype(int), mode="clip")
        evidence = 0.5 * (match**2 / power - np.log(power))
        evidence[0] += odds * held[axis]
        evidence[1:] += odds * self.conflicts[axis, offered].T.repeat(self.count // _GROUPS, 1)
        pick = draw(evidence, self.rng)
        chain = np.arange(self.count)
        chosen = offered[chain // (self.count // _GROUPS), pick - 1]
        self.curves[axis] = np.where(pick > 0, chosen, self.curves[axis])
        self.parts[axis] = self.tables[axis].take(self.curves[axis], 1)
        power, match = power[pick, chain], match[pick, chain]
        peak = match / power + self._normal(self.count) / np.sqrt(power)
        self.peak = np.maximum(peak, 0.1 * self.scale)
        if not self.scores.zero_based:
            mean = self.peak * (weighted * self.parts[axis]).sum(0) / total
            self.offset = level - mean + self._normal(self.count) / np.sqrt(total)

    def cull(self) -> None:
        """Restart chains stuck far below the rest from the others' states."""
        misfit, shares = self._fit()
        learned = self.noise**2 * noise_growth(self.growth, shares)
        fit = _log_likelihood(self.scores, misfit, learned, self.scale)
        sound = fit >= np.sort(fit)[-self.count // 4] - 6 - 0.7 * len(self.scores) ** 0.5
        source = np.where(
            sound, np.arange(self.count), self.rng.choice(np.flatnonzero(sound), self.count)
        )
        for name in ("curves", "parts", "peak", "scale", "offset", "noise", "growth", "g"):
            setattr(self, name, getattr(self, name).take(source, -1))
        for part in self.residuals:
            part.values = part.values.take(source, -1)

    def state(self) -> tuple[np.ndarray, ...]:
        spreads = np.zeros((len(SPREAD_ODDS), self.count), np.float32)
        spreads[: len(self.residuals)] = [part.spread for part in self.residuals]
        own = self.curves.copy(), self.peak, self.offset, self.noise, self.growth
        return *own, self.parts.prod(0), self.precision, self.parts[-1].copy(), spreads


def prior_draws(factors: int, rng: Rng) -> Draws:
    """Draws before any score, with one block that has no weight."""
    ones = np.ones(_CHAINS * _KEPT, np.float32)
    curves = rng.integers(LIBRARY_SIZE, size=(factors + 1, len(ones)))
    weightless = 0 * ones[None], 1e-6 * ones[:1], ones[:1]
    return Draws(
        curves, ones, 0 * ones, _NOISES[0] * ones, 0 * ones, *weightless, SPREAD_ODDS @ SPREADS**2
    )


def posterior_draws(
    scores: Scores, tables: Sequence[Array], conflicts: Array, correlations: Array, rng: Rng
) -> Draws:
    """Run the chains.

    Args:
        scores: What was observed.
        tables: Each factor's library read at the blocks, as (blocks, curves).
        conflicts: (factors, curves), 1 where a curve conflicts with the written prior.
        correlations: (parts of g, blocks, blocks).
        rng: The only source of randomness.
    """
    effort = scores.effort * min(1, _MOST_EFFORT / (scores.effort[-1] + 1))
    fatigue = np.exp(np.outer(-effort.astype(np.float32), fatigue_rates()))
    conflicts = np.pad(conflicts, ((0, 1), (0, 0)))
    chains = _Chains(scores, [*tables, fatigue], conflicts, correlations, rng)
    # A minor factor mixes at once, so every other sweep is enough.
    minor = [len(tables) > 2 and table[:, :64].mean() > _MINOR for table in chains.tables]
    states = []
    for sweep in range(_BURN_IN + _KEPT):
        if sweep in (_BURN_IN // 2, _BURN_IN - 1):
            chains.cull()
        chains.sweep([a for a, slight in enumerate(minor) if not slight or (sweep + a) % 2])
        if sweep >= _BURN_IN:
            states.append(chains.state())
    curves, *rest = (np.concatenate(part, -1) for part in zip(*states, strict=True))
    if not all(np.isfinite(part).all() for part in rest):
        raise FloatingPointError("the chains left the range of single precision")
    peak, offset, noise, growth, shape, precision, fatigue_gain, spreads = rest
    peak = peak.clip(*np.quantile(peak, [_EXTREME, 1 - _EXTREME]).tolist())
    misfit = chains.y - offset - peak * shape
    if scores.by_trial and scores.zero_based:  # the mean score counts the lapses too
        level = np.exp(_LEVEL_SD * rng.standard_normal(len(peak), np.float32))
        peak = peak * level * (1 - _LAPSE_ODDS * float(np.mean(scores.noise_share == 1)))
    means = np.median(precision, axis=1), fatigue_gain.mean(1), (spreads**2).mean(1)
    return Draws(curves, peak, offset, noise, growth, misfit, *means)
