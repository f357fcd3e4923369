"""Virtual participants beside real ones, in the Kalunga set's own protocol; and the score on it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu, spearmanr

from bci_online.decoding.classical.decoders import FBCCA
from bci_online.decoding.classical.formulas import combine
from bci_online.decoding.evaluation import offline
from bci_online.decoding.objectives.scoring import score
from bci_online.decoding.online.cues import flicker_of
from bci_online.recordings.reader import read
from bci_online.recordings.targets import TargetsFile, load_targets
from bci_online.simulation.borrowed import BEST_OVER_RECORDED
from bci_online.simulation.person import VirtualPerson, true_response
from bci_online.streams.signal import Chunk, Marker, SignalInfo, Source
from benchmarks.optimiser.runs import print_table
from benchmarks.search.people import TUNED_ON, data, person, recordings
from stimuli import Interface

_PERIOD_S, _FLICKER_S, _RESTS, _EACH = 6.5, 5.0, 8, 8


@cache
def _targets() -> TargetsFile:
    return load_targets(data("kalunga") / "targets.toml")


@dataclass(frozen=True)
class Run:
    """A virtual person in Kalunga's protocol, whose best LED gives half of their best response."""

    seed: int
    kind: str

    @property
    def info(self) -> SignalInfo:
        return self._person().info

    def feed(self) -> Iterator[Chunk | Marker]:
        someone, leds = self._person(), _targets().targets
        _, colour, size_deg, spacing_deg, _ = someone.surface.optimum
        interface = asdict(Interface(17, colour, size_deg, spacing_deg))
        hz = [led.frequency_hz for led in leds]
        best = max(true_response(someone.surface, interface, [one]) for one in hz)
        interface["depth"] = 1 / BEST_OVER_RECORDED / best
        shown = {"event": "flicker", "interface": interface, "frequencies_hz": hz, "labels": []}
        shown |= {"phases_deg": [0] * len(hz), "planned_s": _FLICKER_S, "free": False}
        count = round(_PERIOD_S * someone.rate_hz)
        for number, cue in enumerate([None] * _RESTS + [*range(len(hz))] * _EACH + [None]):
            times_s = (number * count + np.arange(count)) / someone.rate_hz
            if cue is not None:
                someone.see(times_s[0], shown | {"cue": cue})
                yield Marker(times_s[0], leds[cue].marker)
            yield Chunk(someone.eeg(times_s), times_s)

    def _person(self) -> VirtualPerson:
        return person(self.seed, self.kind)


def measures(source: Source) -> list[float]:
    """At the best LED its ERSP, its score and that score's spread; accuracy in 1 s and in 2 s."""
    targets = _targets()
    ersp, whitened = (
        np.array([[t.score for t in trials if t.marker == led.marker] for led in targets.targets])
        for trials in (score(source, targets, name) for name in ("ersp", "whitened"))
    )
    best, accuracies = whitened.mean(axis=1).argmax(), []
    for window_s in (1.0, 2.0):
        decoded = offline.decode(source, offline.Task(targets, window_s=window_s))
        accuracies.append(np.mean([t.marker == t.decision for t in decoded if t.marker != "rest"]))
    spread = whitened[best].std(ddof=1) / abs(whitened[best].mean())
    return [ersp.mean(axis=1).max(), whitened[best].mean(), spread, *accuracies]


def realism(people: int, images: Path) -> None:
    """The same measures of the real recordings and of both kinds of virtual participant."""
    groups = {
        "Real": [read(path) for path in recordings()],
        "Borrowed": [Run(seed, "typical") for seed in range(people)],
        "Simulated": [Run(seed, "simulated") for seed in range(people)],
    }
    rows = []
    for name, sources in groups.items():
        quartiles = np.percentile([*map(measures, sources)], [50, 25, 75], axis=0).T
        forms = (".1f", ".0f", ".0%", ".0%", ".0%")
        cells = (
            f"{middle:{form}} ({low:{form}} to {high:{form}})"
            for (middle, low, high), form in zip(quartiles, forms, strict=True)
        )
        rows.append([f"{name}, {len(sources)} runs", *cells])
    header = ["People", "ERSP", "Whitened response", "Its spread", "Right in 1 s", "Right in 2 s"]
    print_table("Median (quartiles) in the Kalunga protocol", header, rows)


def cells(path: Path, name: str, window_s: float) -> Iterator[tuple[list[float], list[float]]]:
    """For each LED its trials' scores, and for each the AUC of FBCCA on the other trials."""
    targets, source = _targets(), read(path)
    flicker = flicker_of(targets)
    trials = offline.collect(source, targets).trials
    odds = [
        np.array([combine(FBCCA().correlations(window, flicker)) for window in windows])
        for windows in (trial.window.split(window_s) for trial in trials)
    ]
    scored = score(source, targets, name)
    for index, led in enumerate(targets.targets):
        own, rest = (
            [o[:, index] for o, t in zip(odds, trials, strict=True) if t.cued == cued]
            for cued in (index, None)
        )
        resting = np.concatenate(rest)
        others = (np.concatenate(own[:k] + own[k + 1 :]) for k in range(len(own)))
        yield (
            [trial.score for trial in scored if trial.marker == led.marker],
            [mannwhitneyu(seen, resting).statistic / seen.size / resting.size for seen in others],
        )


def scores(people: int, images: Path) -> None:
    """Spearman's correlation of one trial's score with how well that LED decodes."""
    rows = []
    for name in ("whitened", "ersp", "snr"):
        row: list[str | float] = [name]
        for window_s in (1.0, 2.0, 4.0):
            found = np.array([c for path in recordings() for c in cells(path, name, window_s)])
            for some in (found, found[3 * TUNED_ON :]):
                row.append(np.mean([spearmanr(*one.T)[0] for one in some.transpose(2, 0, 1)]))
        rows.append(row)
    header = [f"{s} s, {who}" for s in (1, 2, 4) for who in ("all", "held out")]
    print_table("One trial's score against FBCCA's AUC", ["Objective", *header], rows)
