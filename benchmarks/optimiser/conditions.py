"""The default when things go wrong or more is known, and how far its statements can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.optimiser.people import NAMES, TITLES, Person, person
from benchmarks.optimiser.runs import (
    CHECKED_AT,
    Record,
    cached,
    column,
    default_search,
    print_table,
    with_error,
)
from calibration import Continuous, Optimizer, Point, Population, Space, ssvep_space
from calibration.confirmation import confirmation_order, confirmed_gain

BLOCKS = 15
EARLIER_SEEDS = range(500, 520)
_TRIALS = 8  # behind a standard error
_COMFORT_FLOOR = 4
Measure = Callable[[Person, Point, int], tuple[float | None, ...]]


def _plain(someone: Person, point: Point, block: int) -> tuple[float]:
    return (someone.score(point, block),)


def _rng(someone: Person, block: int) -> np.random.Generator:
    return np.random.default_rng([*someone.base.noise_key, block, 1])


def _wild(someone: Person, point: Point, block: int) -> tuple[float]:
    if block != _rng(someone, 0).integers(BLOCKS):
        return _plain(someone, point, block)
    return (someone.scale * _rng(someone, block).choice([-20.0, 5.0, 20.0, 1000.0]),)


def _missing(someone: Person, point: Point, block: int) -> tuple[float | None]:
    return (None if _rng(someone, block).random() < 0.2 else someone.score(point, block),)


def _tiring(someone: Person, point: Point, block: int) -> tuple[float]:
    return _plain(
        replace(someone, base=replace(someone.base, fatigue_per_block=0.025)), point, block
    )


def _decibels(someone: Person, point: Point, block: int) -> tuple[float]:
    return (10 * np.log10(max(1 + 5 * someone.score(point, block) / someone.scale, 0.3)) - 20,)


def _uneven(someone: Person, point: Point, block: int) -> tuple[float, float]:
    """A mean of trials whose noise is fourfold in a quarter of the blocks, and its error."""
    rng = _rng(someone, block)
    noise = someone.base.noise_fraction * (4 if rng.random() < 0.25 else 1) * _TRIALS**0.5
    trials = someone.scale * rng.normal(someone.share(point), noise, _TRIALS)
    return trials.mean(), trials.std(ddof=1) / _TRIALS**0.5


def _unknown_space() -> Space:
    space = ssvep_space()
    for name in NAMES:
        space = space.with_factor(Continuous(name, space[name].low, space[name].high))
    return space


def _searched(someone: Person, optimizer: Optimizer, measure: Measure = _plain) -> Optimizer:
    for block in range(BLOCKS):
        point = optimizer.ask()
        optimizer.tell(point, *measure(someone, point, block))
    return optimizer


@cache
def _earlier(population: str) -> Population:
    searches = (
        _searched(person(seed, population), Optimizer(ssvep_space(), seed=seed))
        for seed in EARLIER_SEEDS
    )
    return Population.fit(ssvep_space(), [search.history for search in searches])


@dataclass(frozen=True)
class Condition:
    title: str
    measure: Measure = _plain
    population: str = "typical"
    space: Space = field(default_factory=ssvep_space)
    settings: Callable[[], dict[str, Any]] = dict

    def run(self, seed: int) -> Record:
        someone = person(seed, self.population)
        optimizer = Optimizer(self.space, seed=seed, **self.settings())
        _searched(someone, optimizer, self.measure)
        return {"shares": [someone.share(optimizer.after(b).recommend()) for b in (5, 10, BLOCKS)]}


CONDITIONS = {
    "wild": Condition("One wild score", _wild),
    "missing": Condition("A fifth of the scores missing", _missing),
    "tiring": Condition("Fatigue of 2.5% a block", _tiring),
    "uneven": Condition("Fourfold noise in a quarter of blocks", lambda *a: _uneven(*a)[:1]),
    "errors": Condition("The same, with standard errors", _uneven),
    "offset": Condition("`zero_based=False`", settings=lambda: {"zero_based": False}),
    "decibels": Condition("The same, in dB", _decibels, settings=lambda: {"zero_based": False}),
    "unknown": Condition("No priors, general curves", space=_unknown_space()),
    "earlier": Condition(
        "20 earlier participants", settings=lambda: {"population": _earlier("typical")}
    ),
    "earlier-misleading": Condition(
        "The same, with misleading priors",
        population="misleading",
        settings=lambda: {"population": _earlier("misleading")},
    ),
}


def conditions(people: int, images: Path) -> None:
    """Faults, other kinds of score, and less or more knowledge."""
    rows = [["Ordinary", *column(default_search("typical", people))[:, [4, 9, 14]].mean(0)]]
    for key, condition in CONDITIONS.items():
        shares = column(cached("conditions", people, f"{key}-{{}}", condition.run))
        rows.append([condition.title, *shares.mean(0)])
    print_table("Other conditions", ["Condition", "5 blocks", "10 blocks", "15 blocks"], rows)


def _arms(seed: int) -> Record:
    """The true shares of the two interfaces that a confirmation compares."""
    someone = person(seed, "typical")
    optimizer = _searched(someone, Optimizer(ssvep_space(), seed=seed))
    points = {"start": optimizer.start(), "recommended": optimizer.recommend()}
    return {arm: someone.share(point) for arm, point in points.items()}


def _confirmed(seed: int, shares: Record) -> float:
    """How often the gain's interval holds the truth, over 20 confirmations of three pairs."""
    base, rng, covered = person(seed, "typical").base, np.random.default_rng(seed), []
    for repeat in range(20):
        arms: dict[str, list[tuple[float, float]]] = {arm: [] for arm in shares}
        for block, arm in enumerate(confirmation_order(3, repeat), BLOCKS):
            tired = shares[arm] * (1 - base.fatigue_per_block) ** block
            trials = rng.normal(tired, base.noise_fraction * _TRIALS**0.5, _TRIALS)
            arms[arm].append((trials.mean(), trials.std(ddof=1) / _TRIALS**0.5))
        gain = confirmed_gain(**arms)
        covered.append(gain.low <= shares["recommended"] - shares["start"] <= gain.high)
    return float(np.mean(covered))


def intervals(people: int, images: Path) -> None:
    """How often the 90% intervals hold the truth."""
    rows = []
    for population, title in TITLES.items():
        covered = column(default_search(population, people), "covered").mean((0, 1))
        rows.append([title, *(f"{share:.0%}" for share in covered)])
    header = ["People", "At the recommendation", "At tried interfaces", "At random interfaces"]
    print_table(f"Coverage of 90% intervals, over blocks {CHECKED_AT}", header, rows)
    searches = cached("conditions", people, "arms-{}", _arms)
    gain = np.array([_confirmed(seed, shares) for seed, shares in enumerate(searches)])
    print(f"\nThe confirmed gain's interval, from three pairs of blocks: {gain.mean():.0%}")


def _stopped(seed: int) -> Record:
    """The block and true share at which each rule first stops a search of at most 30 blocks."""
    someone, optimizer = person(seed, "typical"), Optimizer(ssvep_space(), seed=seed)
    target, record = 0.85 * someone.scale, {}
    for block in range(30):
        point = optimizer.ask()
        optimizer.tell(point, score := someone.score(point, block))
        if score >= target:
            record.setdefault("A block scores 0.85 of the best", [block + 1, someone.share(point)])
        for title, rule in (
            ("`target` at 0.85 of the best", {"target": target}),
            ("`min_gain=0.05`", {"min_gain": 0.05}),
        ):
            if title not in record and optimizer.should_stop(**rule):
                record[title] = [block + 1, someone.share(optimizer.recommend())]
        if len(record) == 3:
            break
    return record


def stopping(people: int, images: Path) -> None:
    """Stopping on the posterior, beside stopping on a lucky block."""
    records, rows = cached("conditions", people, "stopped-{}", _stopped), []
    for title in sorted({title for record in records for title in record}):
        blocks, shares = column([record for record in records if title in record], title).T
        below = f"{(shares < 0.85).mean():.0%}"
        rows.append([title, len(blocks), f"{np.median(blocks):g}", shares.mean(), below])
    header = ["Rule", "People stopped", "Median block", "Mean response", "Truly below 0.85"]
    print_table("Stopping within 30 blocks", header, rows)


def _comfort(point: Point) -> float:
    """Large, bright targets are unpleasant."""
    return 7 - 3.2 * point["size_deg"] / 10 - 2.3 * point["colour"] / 255


def _rated(seed: int) -> Record:
    someone, record = person(seed, "rising"), {}
    for title, floor in (("Without ratings", None), ("With ratings", _COMFORT_FLOOR)):
        optimizer = Optimizer(ssvep_space(), seed=seed, comfort_floor=floor)
        for block in range(BLOCKS):
            point = optimizer.ask()
            optimizer.tell(point, someone.score(point, block))
            rating = _rng(someone, block).normal(_comfort(point), 0.5)
            optimizer.rate(point, np.clip(round(rating), 1, 7))
        record[title] = _comfort(optimizer.recommend())
    return record


def comfort(people: int, images: Path) -> None:
    """People whose strongest interface is an unpleasant one."""
    records, rows = cached("conditions", people, "rated-{}", _rated), []
    for title in records[0]:
        true = column(records, title)
        above = (f"{(true >= _COMFORT_FLOOR - slack).mean():.0%}" for slack in (0, 0.5))
        rows.append([title, with_error(true), *above])
    header = ["Search", "True comfort of the recommendation", "Meets the floor", "Or nearly (0.5)"]
    print_table(f"A comfort floor of {_COMFORT_FLOOR}, after {BLOCKS} blocks", header, rows)
