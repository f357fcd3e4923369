"""Whole sessions, beside the paper's protocol and other optimisers."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from bci_online.simulation.surfaces import Array
from benchmarks.optimiser.runs import print_table, with_error
from benchmarks.search.people import KINDS, TUNED_ON, recording_of
from benchmarks.search.runs import Record, each, peer, session
from calibration.plots import BLUE, GREY, ORANGE, panels

GOOD = 0.9
_RESPONDING = ("typical", "misleading", "weak", "varying", "simulated")
_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", GREY)
_MINUTES = np.arange(0, 18, 0.05)


def _column(records: list[Record], key: str) -> Array:
    return np.array([record[key] for record in records if record.get(key) is not None], float)


def _curves(records: list[Record]) -> Array:
    """(people, _MINUTES), as far as every search went. Before any proposal, the first one's."""
    found = [np.array(record["curve"]).T for record in records]
    end = min(minutes[-1] for minutes, _ in found)
    return np.array([np.interp(_MINUTES[end + 0.05 >= _MINUTES], *curve) for curve in found])


def _minutes_to_good(curves: Array) -> str:
    """When the mean reaches 0.90 for good."""
    below = np.flatnonzero(curves.mean(0) < GOOD)
    last = below[-1] if len(below) else -1
    return (
        f"over {_MINUTES[last]:.1f}" if last + 1 == curves.shape[1] else f"{_MINUTES[last + 1]:.1f}"
    )


def sessions(people: int, images: Path) -> None:
    """The default session on each kind of person."""
    groups = {KINDS[kind][0]: each(session, range(people), kind) for kind in _RESPONDING}
    typical = groups["Typical"]
    groups["Typical, recordings not tuned on"] = [
        record for seed, record in enumerate(typical) if recording_of(seed) >= TUNED_ON
    ]
    rows = [
        [
            title,
            _column(records, "start").mean(),
            with_error(_column(records, "chosen")),
            np.quantile(_column(records, "chosen"), 0.1),
            f"{_column(records, 'minutes').mean():.1f} ({_column(records, 'minutes').max():.1f})",
            f"{sum(record['response'] == 'shown' for record in records)} of {len(records)}",
            f"{_column(records, 'go').mean():.0%}",
        ]
        for title, records in groups.items()
    ]
    header = ["People", "Start", "Chosen", "10th percentile", "Minutes (longest)", "Response shown"]
    print_table("The default session", [*header, "Go"], rows)
    print(
        f"\nTypical people's gentlest interface: {with_error(_column(typical, 'gentlest'))} of "
        f"their best, with {np.median(_column(typical, 'light')):.0%} of the best one's light."
    )
    covered = [r["covered"] for r in typical + groups["Misleading priors"] if "covered" in r]
    names = ("The recommendation's score", "Fresh gain", "Weighed gain", "The search's gain")
    held = ([one for one in column if one is not None] for column in zip(*covered, strict=True))
    rows = [[name, f"{np.mean(own):.0%}", len(own)] for name, own in zip(names, held, strict=True)]
    print_table("90% intervals that hold the truth", ["Interval", "Covered", "Sessions"], rows)


def verdicts(people: int, images: Path) -> None:
    """What sessions conclude where there is nothing to find."""
    rows = []
    for kind in ("absent", "leak"):
        records = each(session, range(2 * people), kind)
        said = Counter(record["response"] for record in records)
        minutes = f"{_column(records, 'minutes').mean():.1f}"
        rows.append(
            [KINDS[kind][0], len(records), said["shown"], said["none"], said["leak"], minutes]
        )
    header = ["People", "Sessions", "Recommended", "Said no response", "Said leak", "Minutes"]
    print_table("Sessions without a response", header, rows)


def methods(people: int, images: Path) -> None:
    """Share against minutes of search."""
    seeds, few = range(people), range(people // 2)
    ours = {KINDS[kind][0]: _curves(each(session, seeds, kind)) for kind in _RESPONDING[:4]}
    curves = {
        "Default": ours["Typical"],
        "BoTorch with πBO": _curves(each(peer, seeds, "typical", "pibo")),
        "The paper's method and protocol": _curves(each(session, seeds, "typical", "paper")),
    }
    if "AEPSYCH_PYTHON" in os.environ:
        curves["AEPsych"] = _curves(each(peer, few, "typical", "aepsych"))
    marks = (1, 2, 3, 6, 17)
    rows = [
        [title, len(found)]
        + [found[:, k].mean() if (k := round(m / 0.05) - 1) < found.shape[1] else "" for m in marks]
        + [_minutes_to_good(found)]
        for title, found in (curves | {f"Default, {t.lower()}": c for t, c in ours.items()}).items()
    ]
    header = ["Search", "People", *(f"{m} min" for m in marks), "Minutes to 0.90"]
    print_table("Share of the best, by minutes of search", header, rows)
    figure, axes = panels(2, 4.6, 4.0)
    titles = "Beside other searches", "The default on harder people"
    for panel, group, title in zip(axes, (curves, ours), titles, strict=True):
        for (label, found), colour in zip(group.items(), _COLOURS, strict=False):
            minutes, mean = _MINUTES[: found.shape[1]], found.mean(0)
            error = found.std(0, ddof=1) / len(found) ** 0.5
            panel.plot(minutes, mean, color=colour, label=label)
            panel.fill_between(minutes, mean - error, mean + error, color=colour, alpha=0.15, lw=0)
        panel.axhline(GOOD, color="black", ls=":", lw=0.8)
        panel.set(xlabel="Minutes of search", ylim=(0.2, 1), xlim=(0, None))
        panel.set_title(f"{title} (simulated)", fontsize=10)
        panel.legend(loc="lower right", frameon=False, fontsize=8)
    axes[0].set_ylabel("True response / person's best")
    figure.savefig(images / "search-minutes.png")


def objectives(people: int, images: Path) -> None:
    """The other objectives, in the long blocks that they get by default."""
    rows = []
    for name in ("default", "ersp", "snr", "accuracy", "itr"):
        records = each(session, range(people // 4), "typical", *[name] * (name != "default"))
        minutes = f"{_column(records, 'minutes').mean():.0f}"
        rows.append([name, len(records), with_error(_column(records, "chosen")), minutes])
    print_table("By objective", ["Objective", "People", "Chosen", "Minutes"], rows)
