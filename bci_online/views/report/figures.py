"""A session's figures, besides those of the search. None where there is nothing to draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bci_online.arrays import FloatArray
from bci_online.results.export.tables import Row
from bci_online.session.events import Block
from bci_online.views.picture import Picture
from calibration import Estimate
from calibration.plots import BLUE, GREY, ORANGE

GREEN = "#009E73"
WIDTH_IN = 3.5  # a journal's column, half a printed page or a phone's screen
_KINDS = {
    "search": ("Search", GREY, "o"),
    "start": ("Confirmation: start", ORANGE, "s"),
    "recommended": ("Confirmation: new", BLUE, "D"),
    "calibration": ("Calibration", GREEN, "^"),
}


def sheet(height_in: float) -> Figure:
    """An empty figure that lays itself out."""
    return Figure((WIDTH_IN, height_in), layout="constrained")


def resized(figure: Figure, height_in: float) -> Figure:
    """A figure of the search, at the size and with the lettering of the others."""
    figure.set_size_inches(WIDTH_IN, height_in)
    if figure.legends:
        figure.legends.clear()
        legend_above(figure, figure.axes[0])
    return figure


def count_along(axes: Axes, label: str) -> None:
    """Label an x axis of whole numbers."""
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def legend_above(figure: Figure, axes: Axes) -> None:
    """Clear of the data, in one row if that fits."""
    handles, labels = axes.get_legend_handles_labels()
    columns = len(labels) if sum(len(label) + 5 for label in labels) < 52 else 2
    figure.legend(
        handles,
        labels,
        loc="outside upper center",
        ncols=columns,
        columnspacing=1.2,
        handlelength=1.4,
    )


def draw_interface(axes: Axes, picture: Picture, width_in: float) -> None:
    """The whole screen to scale, with each target's frequency on it if there is room."""
    half_width, half_height = picture.width_cm / 2, picture.height_cm / 2
    axes.set(xlim=(-half_width, half_width), ylim=(-half_height, half_height), aspect="equal")
    axes.set(facecolor=picture.background, xlabel="cm from the centre", ylabel="cm")
    for (left, right, bottom, top), hz in zip(picture.boxes, picture.frequencies_hz, strict=True):
        centre, size = ((left + right) / 2, (bottom + top) / 2), (right - left, top - bottom)
        patch = Ellipse(centre, *size) if picture.round else Rectangle((left, bottom), *size)
        patch.set(facecolor=picture.colour, linewidth=0)
        axes.add_patch(patch)
        points = min(9.0, 0.3 * 72 * width_in * size[0] / picture.width_cm)
        if points >= 3.5:
            axes.text(*centre, f"{hz:.1f}", ha="center", va="center", size=points, c=picture.ink)


def interface(picture: Picture) -> Figure:
    """An interface on its screen."""
    figure = sheet(0.7 + 2.9 * min(1.2, picture.height_cm / picture.width_cm))
    draw_interface(figure.subplots(), picture, 2.9)
    return figure


def draw_confirmation(axes: Axes, blocks: Sequence[Block], objective: str, tested: str) -> None:
    """Each confirmation block's score, and each interface's mean."""
    for at, arm in enumerate(("start", "recommended")):
        own = [block for block in blocks if block.arm == arm and block.score is not None]
        if not own:
            continue
        scores = np.array([block.score for block in own], float)
        along = at + 0.4 * ((np.arange(len(own)) + 0.5) / len(own) - 0.5)
        errors, (_, colour, marker) = [b.standard_error or 0 for b in own], _KINDS[arm]
        axes.bar(at, scores.mean(), 0.62, color=colour, alpha=0.2, lw=0)
        axes.errorbar(along, scores, errors, fmt=marker, color=colour, ms=4, lw=0.8)
    axes.set_xticks([0, 1], ["Start", tested])
    axes.set(ylabel=objective, xlim=(-0.6, 1.6))


def confirmation(blocks: Sequence[Block], gain: Estimate, objective: str, tested: str) -> Figure:
    """The two interfaces, and beside them the gain with its interval."""
    figure = sheet(2.35)
    scores, difference = figure.subplots(1, 2, width_ratios=[3.2, 1])
    draw_confirmation(scores, blocks, objective, tested)
    difference.axhline(0, color=GREY, lw=0.8, ls=":")
    reach = [[gain.mean - gain.low], [gain.high - gain.mean]]
    difference.errorbar([0], [gain.mean], reach, fmt="o", color="black", capsize=3)
    difference.set_xticks([0], ["Gain"])
    return figure


def variants(blocks: Mapping[str, Sequence[Block]], objective: str) -> Figure | None:
    """Each arm's or condition's block scores, and their mean."""
    if not blocks:
        return None
    figure = sheet(0.9 + 0.3 * min(len(blocks), 30))
    axes = figure.subplots()
    for place, own in enumerate(blocks.values()):
        scores = np.array([block.score for block in own], float)
        axes.barh(place, scores.mean(), 0.62, color=BLUE, alpha=0.2, lw=0)
        axes.plot(scores, place + np.linspace(-0.2, 0.2, len(own)), "o", color=BLUE, ms=2.5)
    axes.set_yticks(range(len(blocks)), [brief(name, 30) for name in blocks])
    axes.set(xlabel=objective, ylim=(len(blocks) - 0.5, -0.5))
    return figure


def spectra(
    powers: Mapping[str, tuple[list[float], FloatArray]],
    targets_hz: Sequence[float],
    microvolts_per_unit: float | None,
) -> Figure | None:
    """Mean power before and during the flicker."""
    if not powers:
        return None
    figure = sheet(2.6)
    axes = figure.subplots()
    for label, (hz, power) in powers.items():
        scaled = np.where(power > 0, power, np.nan) * (microvolts_per_unit or 1.0) ** 2
        axes.plot(
            hz,
            10 * np.log10(scaled),
            color=BLUE if label == "Flicker" else GREY,
            lw=1.3,
            label=label,
        )
    along = axes.get_xaxis_transform()
    for harmonic, label, face in ((1, "Targets", ORANGE), (2, "Second harmonics", "white")):
        at = harmonic * np.array(targets_hz)
        style: dict[str, Any] = {"color": ORANGE, "mfc": face, "ms": 4, "transform": along}
        axes.plot(at, np.full(len(at), 0.025), "^", label=label, **style)
    unit = "µV" if microvolts_per_unit else "unit"
    axes.set(xlabel="Frequency (Hz)", ylabel=f"Power (dB re 1 {unit}²)", xlim=(0, hz[-1]))
    legend_above(figure, axes)
    return figure


def decoding(blocks: Sequence[Row], targets: int) -> Figure | None:
    """Accuracy and ITR of the live decisions in each block."""
    blocks = [block for block in blocks if block["accuracy"] is not None and not block["discarded"]]
    if not blocks:
        return None
    figure = sheet(3.4)
    accuracy, itr = figure.subplots(2, sharex=True)
    for axes, column in ((accuracy, "accuracy"), (itr, "itr_bits_per_min")):
        for kind, (label, colour, marker) in _KINDS.items():
            if own := [(b["block"], b[column]) for b in blocks if (b["arm"] or b["phase"]) == kind]:
                axes.plot(*np.transpose(own), marker, c=colour, ms=4, label=label, clip_on=False)
    count_along(itr, "Block")
    accuracy.axhline(1 / targets, color=GREY, lw=0.8, ls=":")
    accuracy.set(ylabel="Accuracy", ylim=(0, 1.04))
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    itr.set(
        ylabel="ITR (bit/min)", ylim=(0, 1.04 * max(1, *(b["itr_bits_per_min"] for b in blocks)))
    )
    legend_above(figure, accuracy)
    return figure


def rest_state(rests: Sequence[Row], threshold: float | None) -> Figure | None:
    """(θ + α) / β in each rest, and below it a state model's probabilities if there are any."""
    rests = [rest for rest in rests if rest["index"] is not None]
    if not rests:
        return None
    labels = list(dict.fromkeys(label for rest in rests for label in rest["probabilities"]))
    figure, numbers = sheet(3.8 if labels else 2.2), np.arange(1, len(rests) + 1)
    index, *others = figure.subplots(1 + bool(labels), sharex=True, squeeze=False).flat
    values = np.array([rest["index"] for rest in rests])
    index.plot(numbers, values, "o-", color=BLUE, ms=4, lw=1, label="Rest")
    if (longer := np.array([rest["purpose"] == "longer" for rest in rests])).any():
        index.plot(numbers[longer], values[longer], "s", color=ORANGE, label="Added rest")
    index.axhline(values[0], color=GREY, lw=0.8, ls=":", label="First value")
    if threshold:
        index.axhline(threshold * values[0], c=ORANGE, lw=0.8, ls="--", label="Lengthens a rest")
    index.set(ylabel="(θ + α) / β", ylim=(0, 1.08 * index.get_ylim()[1]))
    for axes in others:
        chances = ([rest["probabilities"].get(label, np.nan) for rest in rests] for label in labels)
        lines = [axes.plot(numbers, own, "o-", ms=3, lw=1)[0] for own in chances]
        axes.set(ylabel="Probability", ylim=(-0.04, 1.04))
        axes.legend(lines, [brief(label) for label in labels], loc=(0, 1.02), ncols=2)
    count_along((others or [index])[0], "Rest")
    legend_above(figure, index)
    return figure


def brief(label: str, most: int = 16) -> str:
    """A user's label, short enough to leave room for the data and fit for an SVG file."""
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    return label if len(label) <= most else f"{label[: most - 1]}…"
