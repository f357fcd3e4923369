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

_CHAINS = 128
_PARTICLES = 2048
_FEW_BLOCKS = 20  # with more the posterior has fewer modes, and needs fewer chains and particles
_BURN_IN, _KEPT = 5, 5  # sweeps
_GROUPS, _OFFERS = 4, 64  # each group of chains is offered its own few curves at every step
_NOISE, _NOISE_LOG_SD = 0.115, 0.38  # the prior on a block's noise, as a share of the peak
_PEAK_SD = 0.3  # of the peak about the chain's scale, which ties it to the noise
# Written priors tend to fail together: the log odds that one more is far off, after 0, 1, 2+ are.
_ANOTHER_SURPRISE = np.array([-0.25, 0.9, 0.0], np.float32)
_WIDE, _WIDE_ODDS, _WILD_ODDS = 3.0, 0.02, 0.004  # blocks with thrice the noise, or any score


@dataclass(frozen=True)
class Draws:
    """One entry per draw, along the last axis."""

    curves: Indices  # (factors and then fatigue, draws), into the libraries
    peak: Array
    offset: Array
    noise: Array
    weights: Array  # (features, draws), of g


def _densities(scores: Scores, misfit: Array, noise: Array, scale: Array) -> tuple[Array, ...]:
    """Each block's density as an ordinary, a noisy and a wild one, and its ordinary variance."""
    variance = scores.known_variance[:, None] + scores.noise_share[:, None] * noise**2
    exponent, height = -0.5 * misfit**2 / variance, 0.4 / np.sqrt(variance)
    ordinary = height * np.exp(np.maximum(exponent, -40))
    wide = _WIDE_ODDS / _WIDE * height * np.exp(np.maximum(exponent / _WIDE**2, -40))
    reach = scale + abs(misfit)
    return ordinary, wide, _WILD_ODDS / 4 * np.sqrt(scale / reach) / reach, variance


def _log_likelihood(scores: Scores, misfit: Array, noise: Array, scale: Array) -> Array:
    ordinary, wide, wild, _ = _densities(scores, misfit, noise, scale)
    return np.log(ordinary + wide + wild).sum(0)


def _resample(log_weights: Array, count: int, rng: Rng) -> Indices:
    """``count`` particles, with the weights tempered until enough different ones survive."""
    for power in 0.7 ** np.arange(30):
        weights = np.exp(power * (log_weights - log_weights.max()).astype(float))
        if weights.sum() ** 2 / (weights**2).sum() >= count / 5:
            break
    ticks = (np.arange(count) + rng.random()) / count * weights.sum()
    return rng.permutation(np.searchsorted(weights.cumsum()[:-1], ticks))


def _principal_modes(design: Array) -> tuple[Array, Array, Array]:
    """The SVD, without the modes that are too faint to measure."""
    tall = len(design) > FEATURES
    wide = (design.T if tall else design).astype(float)
    power, left = np.linalg.eigh(wide @ wide.T)
    kept = power >= min(2e-3, power[-1])
    singular, left = np.sqrt(power[kept, None].clip(1e-12)), left[:, kept]
    right = left.T @ wide / singular
    left, right = (right.T, left.T) if tall else (left, right)
    return left.astype(np.float32), singular.astype(np.float32), right.astype(np.float32)


class _Chains:
    def __init__(
        self, scores: Scores, tables: Sequence[Array], surprises: Array, design: Array, rng: Rng
    ) -> None:
        self.scores, self.tables, self.surprises, self.rng = scores, tables, surprises, rng
        self.count = _CHAINS if len(scores) <= 2 * _FEW_BLOCKS else _CHAINS // 2
        self.y = scores.values[:, None]
        self.left, self.singular, self.right = _principal_modes(design)
        self.g: Array = np.zeros((len(scores), self.count), np.float32)
        self.modes: Array = np.zeros((len(self.singular), self.count), np.float32)
        self.spread: Array = np.zeros(self.count, np.float32)
        self._start()

    def _normal(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape, np.float32)

    def _start(self) -> None:
        """Weigh draws from the prior, each scaled to the scores with none or a few clipped."""
        count = len(self.scores)
        particles = min(_PARTICLES, max(2 * self.count, _FEW_BLOCKS * _PARTICLES // count))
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
        noise = peak * _NOISE * np.exp(_NOISE_LOG_SD * self._normal(particles))
        fit = _log_likelihood(self.scores, self.y - offset - peak * shape, noise, peak)
        kept = _resample(fit + np.log(noise / np.sqrt(power + _NOISE**2)), self.count, self.rng)
        self.curves, self.peak, self.scale = curves[:, kept], peak[kept], peak[kept]
        self.offset, self.noise = offset[kept], noise[kept]
        self.parts = np.stack([t.take(c, 1) for t, c in zip(self.tables, self.curves, strict=True)])

    def _misfit(self) -> Array:
        return self.y - self.offset - self.peak * self.parts.prod(0) * (1 + self.g)

    def sweep(self, axes: Sequence[int]) -> None:
        precision = self._draw_noise()
        for axis in axes:
            self._draw_curve(axis, precision)
        self._draw_residual(precision)

    def _draw_noise(self) -> Array:
        """Update scale and noise, sort the blocks into kinds, and return their precision."""
        tie, loose = _PEAK_SD**-2, _NOISE_LOG_SD**-2
        total = tie + loose + 0.1  # the last is a faint pull to the scores' own size
        centre = tie * (np.log(self.peak) + _PEAK_SD**2 / 2) + loose * np.log(self.noise / _NOISE)
        self.scale = np.exp(centre / total + self._normal(self.count) / total**0.5).clip(1e-2, 1e5)
        misfit = self._misfit()
        step = 1.6 / (loose + len(self.scores)) ** 0.5
        offer = np.maximum(self.noise * np.exp(step * self._normal(self.count)), 0.01 * self.scale)
        old, new = (
            _log_likelihood(self.scores, misfit, noise, self.scale)
            - loose / 2 * np.log(noise / (_NOISE * self.scale)) ** 2
            for noise in (self.noise, offer)
        )
        self.noise = np.where(new - old > -self.rng.exponential(size=self.count), offer, self.noise)
        ordinary, wide, wild, variance = _densities(self.scores, misfit, self.noise, self.scale)
        tick = self.rng.random(misfit.shape, np.float32) * (ordinary + wide + wild)
        trust = np.where(tick < ordinary + wide, _WIDE**-2, 1e-9).astype(np.float32)
        return np.where(tick < ordinary, 1, trust) / variance

    def _draw_curve(self, axis: int, precision: Array) -> None:
        """Choose between the chain's curve and some offers, with peak and offset integrated out."""
        own = self.parts[axis].copy()
        self.parts[axis] = 1 + self.g
        rest = self.parts.prod(0)
        shelves = self.rng.integers(CURVES // _OFFERS, size=_GROUPS)
        offered = shelves[:, None] * _OFFERS + np.arange(_OFFERS)
        offers = self.tables[axis].reshape(len(own), -1, _OFFERS).take(shelves, 1)

        def sums(weight: Array, mine: Array, others: Array) -> Array:
            """Σ weight · curve over the blocks, as (1 + offers, chains)."""
            total = np.empty((1 + _OFFERS, _GROUPS, self.count // _GROUPS), np.float32)
            total[0].flat = (weight * mine).sum(0)
            grouped = weight.reshape(len(weight), _GROUPS, -1).swapaxes(0, 1)
            np.matmul(others.transpose(1, 2, 0), grouped, out=total[1:].swapaxes(0, 1))
            return total.reshape(-1, self.count)

        weighted, total = precision * rest, precision.sum(0)
        level = 0 if self.scores.zero_based else (precision * self.y).sum(0) / total
        belief = (_PEAK_SD * self.scale) ** -2
        power = sums(weighted * rest, own**2, offers**2)
        if not self.scores.zero_based:
            power = np.maximum(power - sums(weighted, own, offers) ** 2 / total, 0)
        power += belief
        match = np.maximum(sums(weighted * (self.y - level), own, offers) + belief * self.scale, 0)
        held = self.surprises[np.arange(len(self.curves))[:, None], self.curves]
        odds = _ANOTHER_SURPRISE.take((held.sum(0) - held[axis]).astype(int), mode="clip")
        evidence = 0.5 * (match**2 / power - np.log(power))
        evidence[0] += odds * held[axis]
        evidence[1:] += odds * self.surprises[axis, offered].T.repeat(self.count // _GROUPS, 1)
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
        sound = fit >= np.sort(fit)[-self.count // 4] - 6 - 0.7 * len(self.scores) ** 0.5
        source = np.where(
            sound, np.arange(self.count), self.rng.choice(np.flatnonzero(sound), self.count)
        )
        for name in ("curves", "parts", "peak", "scale", "offset", "noise", "g"):
            setattr(self, name, getattr(self, name).take(source, -1))

    def state(self) -> tuple[Indices, Array, Array, Array, Array]:
        free = self._normal(FEATURES, self.count)  # the directions of g that no block has touched
        weights = self.spread * (free + self.right.T @ (self.modes - self.right @ free))
        return self.curves.copy(), self.peak, self.offset, self.noise, weights


def prior_draws(factors: int, rng: Rng) -> Draws:
    count = _CHAINS * _KEPT
    spread = SPREADS[draw(np.log(SPREAD_ODDS)[:, None].repeat(count, 1), rng)]
    ones = np.ones(count, np.float32)
    weights = spread * rng.standard_normal((FEATURES, count), np.float32)
    curves = rng.integers(CURVES, size=(factors + 1, count))
    return Draws(curves, ones, 0 * ones, _NOISE * ones, weights)


def posterior_draws(
    scores: Scores, tables: Sequence[Array], surprises: Array, design: Array, rng: Rng
) -> Draws:
    """``tables`` hold each factor's library at the blocks, as (blocks, curves), and ``design``
    g's features there. ``surprises`` (factors, curves) is 1 where a curve belies the prior."""
    blocks = scores.blocks * min(1, 60 / (scores.blocks[-1] + 1))  # nobody tires without end
    fatigue = np.exp(np.outer(-blocks.astype(np.float32), fatigue_rates()))
    chains = _Chains(scores, [*tables, fatigue], np.pad(surprises, ((0, 1), (0, 0))), design, rng)
    # A factor that changes the scores little mixes at once, so every other sweep is enough.
    minor = [len(tables) > 2 and table[:, :64].mean() > 0.85 for table in chains.tables]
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
    return Draws(curves, *rest)
