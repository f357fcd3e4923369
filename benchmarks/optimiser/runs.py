"""Searches on simulated people, cached per person under benchmarks/results/."""

import hashlib
import json
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

import calibration
from benchmarks.optimiser.peers import PEERS
from benchmarks.optimiser.people import Person, person
from calibration import Optimizer, ssvep_space
from calibration.coding import Coding
from calibration.numerics import one_thread
from calibration.strategies.published import RANDOM_BLOCKS

RESULTS = Path(__file__).parents[1] / "results" / "optimiser"
CHECKED_AT = (5, 10, 15, 25)
Record = dict[str, Any]


@cache
def _source_digest() -> str:
    """Our own results are kept only for as long as the optimiser's source is unchanged."""
    package = Path(calibration.__file__).parent
    files = sorted([*package.rglob("*.py"), *package.rglob("*.toml")])
    source = b"".join(
        f.read_bytes() for f in files if f.stem not in ("confirmation", "plots", "table")
    )
    return hashlib.sha256(source).hexdigest()[:10]


def cached(name: str, people: int, key: str, compute: Callable[[int], Record]) -> list[Record]:
    """``compute(seed)`` for seeds from 0. ``key`` names a file, with {} for the seed."""
    folder = RESULTS / name if name in PEERS else RESULTS / _source_digest() / name
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{key.format(seed)}.json" for seed in range(people)]
    if missing := [seed for seed, path in enumerate(paths) if not path.exists()]:
        title, console = f"{name} {key.format('*')}", Console(stderr=True)
        for seed in track(missing, title, console=console):
            with one_thread(), warnings.catch_warnings():
                warnings.simplefilter("ignore" if name in PEERS else "error")
                unfinished = paths[seed].with_suffix(".part")
                unfinished.write_text(json.dumps(compute(seed)), encoding="utf-8")
                unfinished.replace(paths[seed])
    return [json.loads(path.read_text(encoding="utf-8")) for path in paths]


def _covered(optimizer: Optimizer, someone: Person, seed: int) -> list[float]:
    """Whether intervals hold the truth: at the recommendation, tried points and random points."""
    coding = Coding(optimizer.space)
    groups = (
        [optimizer.recommend()],
        [seen.point for seen in optimizer.history],
        coding.points(coding.random(20, np.random.default_rng(seed))),
    )
    return [
        np.mean(
            [
                estimate.low <= someone.scale * someone.share(point) <= estimate.high
                for point, estimate in zip(points, optimizer.predict_many(points), strict=True)
            ]
        )
        for points in groups
    ]


def search(name: str, population: str, blocks: int, people: int, **settings: Any) -> list[Record]:
    """The true share of the recommendation after every block. ``name`` starts with the method."""

    def compute(seed: int) -> Record:
        someone, record = person(seed, population), {"shares": [], "covered": []}
        if name in PEERS:
            optimizer = PEERS[name](seed)
        else:
            optimizer = Optimizer(ssvep_space(), seed=seed, method=name.split()[0], **settings)
        uniform = Optimizer(ssvep_space(), seed=seed, method="random", budget=RANDOM_BLOCKS)
        first = uniform.design() if name.endswith("uniform-start") else []
        for block in range(blocks):
            point = first[block] if block < len(first) else optimizer.ask()
            optimizer.tell(point, someone.score(point, block))
            record["shares"].append(someone.share(optimizer.recommend()))
            if name == "tuning" and block + 1 in CHECKED_AT:
                record["covered"].append(_covered(optimizer, someone, seed))
        return record

    return cached(name, people, f"{population}-{{}}-{blocks}", compute)


def default_search(population: str, people: int) -> list[Record]:
    """Typical people run for as long as the peers do."""
    return search("tuning", population, 40 if population == "typical" else 25, people)


def column(records: list[Record], key: str = "shares") -> np.ndarray:
    """One entry of every record, with people along the first axis."""
    return np.array([record[key] for record in records])


def blocks_to(level: float, shares: np.ndarray) -> int | str:
    """The first block at which the mean of (people, blocks) shares reaches ``level``."""
    reached = np.flatnonzero(shares.mean(0) >= level)
    return int(reached[0]) + 1 if len(reached) else f"over {shares.shape[1]}"


def with_error(values: np.ndarray) -> str:
    """A mean over people and its standard error."""
    return f"{values.mean():.3f} ± {values.std(ddof=1) / len(values) ** 0.5:.3f}"


def print_table(title: str, header: list[str], rows: list[list[Any]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
