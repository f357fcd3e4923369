"""What each part of the default model adds, and the model on measured frequency tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bci_online.session.protocol.search import allowed
from bci_online.simulation.devices import DISPLAY
from benchmarks.optimiser.runs import print_table, with_error
from benchmarks.search import chair
from benchmarks.search.people import data, person
from benchmarks.search.runs import Record, each
from calibration import Continuous, Observation, Optimizer, Population, Space
from calibration.model import kernel, sampler
from calibration.model.curves import library

VARIANTS = {
    "whole": "The whole model",
    "warp": "Without the warp",
    "gp": "Without the GP",
    "curves": "Without the curves",
    "earlier": "With 16 earlier participants",
}
_EARLIER_SEEDS = range(500, 516)
_TRIALS, _TABLE_TRIALS = 51, 20
_SPLITS = ((0, 1, 2, 3), (2, 3, 0, 1), (0, 2, 1, 3), (1, 3, 0, 2))  # two blocks search, two judge


@contextmanager
def _without(variant: str) -> Iterator[None]:
    """Without curves the GP is left alone about a constant, and may be as large as it needs."""
    spreads = {"gp": 1e-3, "curves": 2.5}.get(variant, 1) * sampler.SPREADS
    curves = (lambda *given: np.ones_like(library(*given))) if variant == "curves" else library
    with (
        patch.object(kernel, "WARP_STRENGTH", kernel.WARP_STRENGTH * (variant != "warp")),
        patch.object(sampler, "SPREADS", spreads),
        patch("calibration.population.library", curves),
    ):
        yield


def _optimizer(seed: int, population: Population | None = None) -> Optimizer:
    study = chair.STUDY
    return Optimizer(
        study.factors.space,
        seed=seed,
        constraints=[allowed(study, DISPLAY)],
        offsets_hz=study.offsets_hz,
        population=population,
    )


def history(seed: int, kind: str) -> Record:
    chair.search(found := _optimizer(seed), person(seed, kind), seed, _TRIALS, lambda _: False)
    return {"blocks": [vars(seen) for seen in found.history]}


@cache
def _population(kind: str) -> Population:
    people = each(history, _EARLIER_SEEDS, kind)
    histories = [[Observation(**block) for block in one["blocks"]] for one in people]
    return Population.fit(chair.STUDY.factors.space, histories, offsets_hz=chair.STUDY.offsets_hz)


def varied(seed: int, kind: str, variant: str) -> Record:
    """The share after one minute and after three."""
    optimizer = _optimizer(seed, _population(kind) if variant == "earlier" else None)
    with _without(variant):
        curve = chair.search(
            optimizer, person(seed, kind), seed, _TRIALS, (19, _TRIALS).__contains__
        )
    return {"shares": [share for _, share in curve]}


def table(number: int, variant: str) -> Record:
    """The gain in dB over the mean frequency, on the two blocks that the search does not see."""
    with np.load(data("responses") / "frequency.npz") as tables:
        hz, snr_db = tables["frequencies_hz"].astype(float), tables["snr_db"][number].astype(float)
    space, gains = Space((Continuous("frequency_hz", hz[0], hz[-1], curve="frequency"),)), []
    for seed, split in enumerate(_SPLITS):
        (searched, judged), used = np.split(snr_db[:, split], 2, axis=1), np.zeros(len(hz), int)
        with _without(variant):
            optimizer = Optimizer(space, seed=seed + len(_SPLITS) * number, zero_based=False)
            for _ in range(_TABLE_TRIALS):
                apart_hz = abs(hz - optimizer.ask()["frequency_hz"])
                tried = np.where(used < 2, apart_hz, np.inf).argmin()
                optimizer.tell({"frequency_hz": hz[tried]}, searched[tried, used[tried]])
                used[tried] += 1
            chosen = abs(hz - optimizer.recommend()["frequency_hz"]).argmin()
        gains.append(judged[chosen].mean() - judged.mean())
    return {"gain": float(np.mean(gains))}


def _tables(variant: str, first: int = 1) -> np.ndarray:
    """Every other table. Designs were compared on those from 0, and not on those from 1."""
    with np.load(data("responses") / "frequency.npz") as found:
        numbers = range(first, len(found["snr_db"]), 2)
    return np.array([record["gain"] for record in each(table, numbers, variant)])


def parts(people: int, images: Path) -> None:
    """Each variant on borrowed participants, and on the tables."""
    rows = []
    for variant, title in VARIANTS.items():
        row = [title]
        for kind in ("typical", "misleading"):
            if variant == "earlier":
                each(history, _EARLIER_SEEDS, kind)
            shares = np.array([r["shares"] for r in each(varied, range(people), kind, variant)])
            row += map(with_error, shares.T)
        rows.append([*row, "" if variant in ("warp", "earlier") else with_error(_tables(variant))])
    header = ["Model", "Typical, 1 min", "3 min", "Misleading, 1 min", "3 min", "Tables, dB"]
    print_table("What each part adds", header, rows)
    print(f"\nOn the tables that designs were compared on: {with_error(_tables('whole', 0))} dB")
