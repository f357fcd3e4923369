"""Posterior draws of the tuning-curve model, from many short Gibbs chains side by side.

    score = offset + peak · ∏ curveₐ(xₐ) · (1 + g(x)) · exp(−fatigue · block) + noise

The chains start afresh from an importance sample at every fit. So the posterior is a function of
the history and the seed alone, and a fit's cost does not depend on the fits before it.
Arrays are (blocks, chains) in single precision.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.curves import CURVES, fatigue_rates
from calibration.numerics import Array, Indices, Rng, draw
from calibration.residual import FEATURES, SPREAD_ODDS, SPREADS
from calibration.scores import Scores

CHAINS = 256
_PARTICLES = 3072
_BURN_IN, _KEPT = 7, 4  # sweeps
_GROUPS, _OFFERS = 8, 48  # each group of chains is offered its own few curves at every step
_NOISE, _NOISE_LOG_SD = 0.115, 0.5  # the prior on a block's noise, as a share of the peak
_PEAK_SD = 0.3  # of the peak about the chain's scale, which ties it to the noise
_WIDE, _WIDE_ODDS, _WILD_ODDS = 3.0, 0.02, 0.004  # blocks with thrice the noise, or any score


@dataclass(frozen=True)
class Draws:
    """One entry per draw, along the last axis."""

    curves: Indices  # (factors and then fatigue, draws), into the libraries
    peak: Array
    offset: Array
    noise: Array
    weights: Array  # (features, draws), of g


def _densities(scores: Scores, misfit: Array, noise: Array, scale: Array) -> tuple[Array, Array]:
    """Each block's density as an ordinary, a noisy and a wild one, and its ordinary variance."""
    variance = scores.known_variance[:, None] + scores.noise_share[:, None] * noise**2
    half_z2, height = 0.5 * misfit**2 / variance, 0.4 / np.sqrt(variance)
    ordinary = height * np.exp(-np.minimum(half_z2, 40))
    wide = _WIDE_ODDS / _WIDE * height * np.exp(-np.minimum(half_z2 / _WIDE**2, 40))
    wild = _WILD_ODDS / 2 * scale / (scale + abs(misfit)) ** 1.5 / np.sqrt(scale) / 2
    return np.stack([ordinary, wide, wild]), variance


def _log_likelihood(scores: Scores, misfit: Array, noise: Array, scale: Array) -> Array:
    return np.log(_densities(scores, misfit, noise, scale)[0].sum(0)).sum(0)


def _resample(log_weights: Array, rng: Rng) -> Indices:
    """``CHAINS`` particles, with the weights tempered until enough different ones survive."""
    for power in 0.7 ** np.arange(30):
        weights = np.exp(power * (log_weights - log_weights.max()).astype(float))
        if weights.sum() ** 2 / (weights**2).sum() >= CHAINS / 5:
            break
    ticks = (np.arange(CHAINS) + rng.random()) / CHAINS * weights.sum()
    return rng.permutation(np.searchsorted(weights.cumsum()[:-1], ticks))


class _Chains:
    def __init__(self, scores: Scores, tables: Sequence[Array], design: Array, rng: Rng) -> None:
        """``tables`` hold every library curve at every block, as (blocks, curves)."""
        self.scores, self.tables, self.rng = scores, tables, rng
        self.y = scores.values[:, None]
        left, singular, self.right = np.linalg.svd(design.astype(float), full_matrices=False)
        self.left, self.singular = left.astype(np.float32), singular.astype(np.float32)[:, None]
        self.g: Array = np.zeros((len(scores), CHAINS), np.float32)
        self.modes: Array = np.zeros((len(singular), CHAINS), np.float32)
        self.spread: Array = np.zeros(CHAINS, np.float32)
        self._start()

    def _normal(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape, np.float32)

    def _start(self) -> None:
        """Weigh draws from the prior, each scaled to the scores with none or some of them clipped."""
        count = len(self.scores)
        particles = min(_PARTICLES, max(2 * CHAINS, 25 * _PARTICLES // count))
        curves = self.rng.integers(CURVES, size=(len(self.tables), particles))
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
        peak = np.maximum(fitted, 3 * scatter + 0.05)
        offset = level - peak * mean
        noise = peak * _NOISE * np.exp(0.2 + _NOISE_LOG_SD * self._normal(particles))
        fit = _log_likelihood(self.scores, self.y - offset - peak * shape, noise, peak)
        kept = _resample(fit + np.log(noise / np.sqrt(power + _NOISE**2)), self.rng)
        self.curves, self.peak, self.scale = curves[:, kept], peak[kept], peak[kept]
        self.offset, self.noise = offset[kept], noise[kept]
        self.parts = np.stack([t.take(c, 1) for t, c in zip(self.tables, self.curves, strict=True)])

    def _misfit(self) -> Array:
        return self.y - self.offset - self.peak * self.parts.prod(0) * (1 + self.g)

    def sweep(self) -> None:
        precision = self._draw_noise()
        for axis in range(len(self.tables)):
            self._draw_curve(axis, precision)
        self._draw_residual(precision)

    def _draw_noise(self) -> Array:
        """Update the scale and the noise, sort the blocks into kinds, and return their precision."""
        tie, loose = _PEAK_SD**-2, _NOISE_LOG_SD**-2
        total = tie + loose + 0.1  # the last is a faint pull to the scores' own size
        centre = tie * (np.log(self.peak) + _PEAK_SD**2 / 2) + loose * np.log(self.noise / _NOISE)
        self.scale = np.exp(centre / total + self._normal(CHAINS) / total**0.5).clip(1e-2, 1e5)
        misfit = self._misfit()
        step = 1.6 / (loose + len(self.scores)) ** 0.5
        offer = np.maximum(self.noise * np.exp(step * self._normal(CHAINS)), 0.01 * self.scale)
        old, new = (
            _log_likelihood(self.scores, misfit, noise, self.scale)
            - loose / 2 * np.log(noise / (_NOISE * self.scale)) ** 2
            for noise in (self.noise, offer)
        )
        self.noise = np.where(new - old > -self.rng.exponential(size=CHAINS), offer, self.noise)
        (ordinary, wide, wild), variance = _densities(self.scores, misfit, self.noise, self.scale)
        tick = self.rng.random(misfit.shape, np.float32) * (ordinary + wide + wild)
        trust = np.where(tick < ordinary + wide, _WIDE**-2, 1e-9).astype(np.float32)
        return np.where(tick < ordinary, 1, trust) / variance

    def _draw_curve(self, axis: int, precision: Array) -> None:
        """Choose between the chain's curve and some offers, with peak and offset integrated out."""
        own = self.parts[axis].copy()
        self.parts[axis] = 1 + self.g
        rest = self.parts.prod(0)
        offered = self.rng.integers(CURVES // _OFFERS, size=(_GROUPS, 1)) * _OFFERS
        offered = offered + np.arange(_OFFERS)
        offers = self.tables[axis].take(offered, 1).transpose(1, 2, 0)

        def sums(weight: Array, power: int = 1) -> Array:
            """Σ weight · curveᵖᵒʷᵉʳ over the blocks, as (1 + offers, chains)."""
            grouped = weight.reshape(len(weight), _GROUPS, -1).transpose(1, 0, 2)
            total = (offers**power @ grouped).transpose(1, 0, 2).reshape(_OFFERS, CHAINS)
            return np.vstack([(weight * own**power).sum(0), total])

        weighted, total = precision * rest, precision.sum(0)
        level = 0 if self.scores.zero_based else (precision * self.y).sum(0) / total
        belief = (_PEAK_SD * self.scale) ** -2
        power = sums(weighted * rest, 2)
        if not self.scores.zero_based:
            power = np.maximum(power - sums(weighted) ** 2 / total, 0)
        power += belief
        match = np.maximum(sums(weighted * (self.y - level)) + belief * self.scale, 0)
        pick, chain = draw(0.5 * (match**2 / power - np.log(power)), self.rng), np.arange(CHAINS)
        chosen = offered[chain // (CHAINS // _GROUPS), pick - 1]
        self.curves[axis] = np.where(pick > 0, chosen, self.curves[axis])
        self.parts[axis] = self.tables[axis].take(self.curves[axis], 1)
        power, match = power[pick, chain], match[pick, chain]
        peak = match / power + self._normal(CHAINS) / np.sqrt(power)
        self.peak = np.maximum(peak, 0.1 * self.scale)
        if not self.scores.zero_based:
            mean = self.peak * (weighted * self.parts[axis]).sum(0) / total
            self.offset = level - mean + self._normal(CHAINS) / np.sqrt(total)

    def _draw_residual(self, precision: Array) -> None:
        """Draw g and its spread. Imputed data top every block up to the same precision, which
        makes the posterior diagonal in one basis that all chains share."""
        mean = self.peak * self.parts.prod(0)
        held = precision * mean**2
        full = held.max(0) + 1e-6
        imputed = (full - held) * self.g + np.sqrt(full - held) * self._normal(*held.shape)
        seen = self.left.T @ (precision * mean * (self.y - self.offset - mean) + imputed) / full
        variance = (SPREADS[:, None, None] * self.singular) ** 2 + 1 / full
        evidence = -0.5 * (seen**2 / variance + np.log(variance)).sum(1)
        self.spread = SPREADS[draw(evidence + np.log(SPREAD_ODDS)[:, None], self.rng)]
        gain = self.spread * self.singular
        certainty = 1 + gain**2 * full
        self.modes = gain * full * seen / certainty + self._normal(*gain.shape) / np.sqrt(certainty)
        self.g = self.left @ (gain * self.modes)

    def cull(self) -> None:
        """Restart chains stuck far below the rest from the others' states."""
        fit = _log_likelihood(self.scores, self._misfit(), self.noise, self.scale)
        sound = fit >= np.sort(fit)[-CHAINS // 4] - 6 - 0.7 * len(self.scores) ** 0.5
        source = np.where(sound, np.arange(CHAINS), self.rng.choice(np.flatnonzero(sound), CHAINS))
        for name in ("curves", "parts", "peak", "scale", "offset", "noise", "g"):
            setattr(self, name, getattr(self, name).take(source, -1))

    def state(self) -> tuple[Indices, Array, Array, Array, Array]:
        right = self.right.astype(np.float32)
        free = self._normal(FEATURES, CHAINS)  # the directions of g that no block has touched
        weights = self.spread * (free + right.T @ (self.modes - right @ free))
        return self.curves.copy(), self.peak, self.offset, self.noise, weights


def prior_draws(factors: int, rng: Rng) -> Draws:
    count = CHAINS * _KEPT
    spread = SPREADS[draw(np.log(SPREAD_ODDS)[:, None].repeat(count, 1), rng)]
    ones = np.ones(count, np.float32)
    weights = spread * rng.standard_normal((FEATURES, count), np.float32)
    curves = rng.integers(CURVES, size=(factors + 1, count))
    return Draws(curves, ones, 0 * ones, _NOISE * ones, weights)


def posterior_draws(scores: Scores, tables: Sequence[Array], design: Array, rng: Rng) -> Draws:
    """``tables``: each factor's curves at the blocks. ``design``: g's features at the blocks."""
    blocks = scores.blocks * min(1, 60 / (scores.blocks[-1] + 1))  # nobody tires without end
    fatigue = np.exp(-blocks[:, None] * fatigue_rates().T).astype(np.float32)
    chains = _Chains(scores, [*tables, fatigue], design, rng)
    states = []
    for sweep in range(_BURN_IN + _KEPT):
        if sweep in (_BURN_IN // 2, _BURN_IN - 1):
            chains.cull()
        chains.sweep()
        if sweep >= _BURN_IN:
            states.append(chains.state())
    curves, *rest = (np.concatenate(part, -1) for part in zip(*states, strict=True))
    if not all(np.isfinite(part).all() for part in rest):
        raise FloatingPointError("the chains left the range of single precision")
    return Draws(curves, *rest)
