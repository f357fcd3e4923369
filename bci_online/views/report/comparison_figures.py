"""Figures that compare variants within people, each with its numbers."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from bci_online.arrays import FloatArray
from bci_online.features.response import finite_mean
from bci_online.results.comparison import MOST_PAIRED, Comparison, Measure
from bci_online.results.epochs import MULTIPLES, in_decibels, time_frequency
from bci_online.results.export.tables import Row
from bci_online.results.responses import Responses
from bci_online.results.statistics import mean_interval
from bci_online.results.variants import Variants
from bci_online.session.config.factors import Factor
from bci_online.views.report.figures import brief, count_along, legend_above, sheet
from bci_online.views.report.plates import Plate
from bci_online.views.report.scalp import scalp_maps
from calibration.plots import BLUE, GREY, ORANGE

_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "black")  # Okabe and Ito's
_SHARE, _MULTIPLE = "Share of the person's best", "Multiple of the cued frequency"


def _colours(names: list[str]) -> dict[str, str]:
    return {n: GREY if n == "start" else _COLOURS[k % len(_COLOURS)] for k, n in enumerate(names)}


def _band(
    axes: Axes, along: FloatArray, bounds: FloatArray, name: str, colour: str, x: str
) -> list[Row]:
    """A mean with its interval, and its rows."""
    axes.plot(along, bounds[0], color=colour, lw=1.4, label=brief(name, 24))
    axes.fill_between(along, bounds[1], bounds[2], color=colour, alpha=0.15, lw=0)
    points = zip(np.asarray(along).tolist(), *bounds.tolist(), strict=True)
    return [{"series": name, x: at, "mean": m, "low_95": a, "high_95": b} for at, m, a, b in points]


def paired(measure: Measure, people: list[str]) -> Plate:
    """Each person's values joined by a line, and the means with their intervals."""
    names, means = list(measure.values), measure.means
    figure = sheet(1.0 + 0.32 * min(len(names), 24))
    axes, places = figure.subplots(), np.arange(len(names))
    axes.plot(
        np.array(list(measure.values.values())), places, ".-", color=GREY, lw=0.5, ms=3, alpha=0.5
    )
    for place, (name, colour) in enumerate(_colours(names).items()):
        axes.plot(means[name][1:], [place, place], color=colour, lw=2)
        axes.plot(means[name].mean, place, "D", color=colour, ms=5)
    axes.set_yticks(places, [brief(name, 30) for name in names])
    axes.set(xlabel=measure.title, ylim=(len(names) - 0.5, -0.5))
    rows = [
        {"series": name, "person": person, "value": value}
        for name, values in measure.values.items()
        for person, value in zip(people, values, strict=True)
    ]
    return Plate(figure, rows)


def convergence(comparison: Comparison, unit: str) -> Plate:
    """Each arm's mean share against "blocks" or "minutes"."""
    figure, rows = sheet(2.8), []
    axes = figure.subplots()
    for arm, colour in _colours(comparison.arms).items():
        rows += _band(axes, *comparison.convergence(arm, unit), arm, colour, unit)
    axes.axhline(comparison.criterion, color=GREY, lw=0.8, ls=":")
    axes.set(xlabel="Minutes of search", ylabel=_SHARE, ylim=(0, 1.02))
    if unit == "blocks":
        count_along(axes, "Blocks")
    legend_above(figure, axes)
    return Plate(figure, rows)


def curves(people: Mapping[str, Variants], factors: Mapping[str, Factor]) -> Plate | None:
    """Each person's curve along each factor, and the group's."""
    each = {person: own.curves() for person, own in people.items()}
    if not (first := next(iter(each.values()))):
        return None
    figure, rows = sheet(1.5 * (down := -(-len(first) // 2))), []
    for place, (name, curve) in enumerate(first.items(), 1):
        axes, values = figure.add_subplot(down, min(2, len(first)), place), list(curve)
        alike = {
            who: list(own[name].values())
            for who, own in each.items()
            if list(own.get(name, ())) == values
        }
        along = np.array([brief(str(v), 8) if isinstance(v, str) else v for v in values])
        axes.plot(along, np.transpose(list(alike.values())), color=GREY, lw=0.5, alpha=0.6)
        own_rows = _band(axes, along, mean_interval(list(alike.values())), "group", BLUE, "value")
        for who, shares in alike.items():
            own_rows += [
                {"series": who, "value": v, "mean": s} for v, s in zip(values, shares, strict=True)
            ]
        rows += [{"factor": name} | row for row in own_rows]
        axes.set(xlabel=factors[name].label if name in factors else name, ylim=(0, 1.05))
    figure.supylabel(_SHARE, size="medium")
    return Plate(figure, rows)


def responses(comparison: Comparison) -> dict[str, Plate | None]:
    """Spectra, time-frequency maps and scalp maps of each variant, or of too many taken as one."""
    pooled = len(comparison.names) > MOST_PAIRED
    spectra: dict[str, list[FloatArray]] = {}
    maps: dict[str, list[FloatArray]] = {}
    scalps: dict[str, list[dict[str, float]]] = {}
    times_s = np.empty(0)
    for person in comparison.people.values():
        trials, blocks = person.trials, person.blocks
        if pooled:
            trials = {"all": [trial for own in trials.values() for trial in own]}
            blocks = {"all": [block for own in blocks.values() for block in own]}
        own_s, powers = time_frequency(person.session, trials)
        times_s = times_s if maps else own_s
        for name, power in powers.items() if np.array_equal(own_s, times_s) else ():
            spectrum, change = in_decibels(times_s, power)
            spectra.setdefault(name, []).append(spectrum)
            maps.setdefault(name, []).append(change)
        for name, own in blocks.items():
            scalps.setdefault(name, []).append(Responses(own).snr_db)
    return {
        "group-spectra": _spectra(spectra) if spectra else None,
        "group-time-frequency": _maps(times_s, maps) if maps else None,
        "group-scalp": scalp_maps(
            {name: _mean_by_label(own) for name, own in scalps.items()}, "SNR (dB)"
        ),
    }


def _mean_by_label(each: list[dict[str, float]]) -> dict[str, float]:
    labels = dict.fromkeys(label for own in each for label in own)
    return {
        label: float(finite_mean(np.array([o.get(label, np.nan) for o in each])))
        for label in labels
    }


def _spectra(spectra: Mapping[str, list[FloatArray]]) -> Plate:
    figure, rows = sheet(2.8), []
    axes = figure.subplots()
    for name, colour in _colours(list(spectra)).items():
        rows += _band(axes, MULTIPLES, mean_interval(spectra[name]), name, colour, "multiple")
    axes.set(xlabel=_MULTIPLE, ylabel="Power (dB re the person's median)")
    legend_above(figure, axes)
    return Plate(figure, rows)


def _maps(times_s: FloatArray, maps: Mapping[str, list[FloatArray]]) -> Plate:
    means = {name: finite_mean(np.array(own), axis=0) for name, own in maps.items()}
    figure = sheet(0.6 + 1.35 * (down := -(-len(means) // 2)))
    reach = max(1.0, *(np.abs(np.nan_to_num(mean)).max() for mean in means.values()))
    for place, (name, mean) in enumerate(means.items(), 1):
        axes = figure.add_subplot(down, min(2, len(means)), place, title=brief(name, 24))
        mesh = axes.pcolormesh(
            times_s, MULTIPLES, mean, cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True
        )
        axes.axvline(0, color="black", lw=0.6)
    figure.colorbar(mesh, ax=figure.axes, label="dB re before the onset", shrink=0.8)
    for axes in figure.axes[: len(means)][-2:]:
        axes.set_xlabel("Seconds")
    figure.supylabel(_MULTIPLE, size="medium")
    rows = [
        {
            "series": name,
            "multiple": float(MULTIPLES[row]),
            "time_s": float(times_s[column]),
            "db": float(value),
        }
        for name, mean in means.items()
        for (row, column), value in np.ndenumerate(mean)
    ]
    return Plate(figure, rows)
