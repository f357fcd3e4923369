"""What a study will take, found by rehearsing it on virtual people."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bci_online.errors import UserError
from bci_online.jobs import each
from bci_online.recordings.targets import TargetsFile
from bci_online.results.comparison import Measure
from bci_online.results.outcome import Outcome
from bci_online.results.statistics import people_needed
from bci_online.results.truth import MODELLED
from bci_online.results.variants import Variants
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.events import Answer
from bci_online.session.log.folder import is_taken, load_session
from bci_online.session.runner import Operator
from bci_online.simulation.person import Traits, VirtualPerson


class Rehearsed(NamedTuple):
    """One virtual person's session. ``scores`` are empty if they would be left out of the group."""

    minutes: float
    flicker_min: float
    scores: dict[str, float]


def rehearsals(
    study: Path,
    people: int,
    *,
    strength: float = 1.0,
    borrow: Sequence[tuple[Path, TargetsFile]] = (),
    out: Path | None = None,
) -> Iterator[Rehearsed]:
    """Each person's, on joblib's workers, which must be able to read the same files.

    Args:
        study: The study file.
        people: How many to rehearse.
        strength: Times a typical person's response.
        borrow: Recordings, each with its loaded targets file, whose EEG the people take in turn.
        out: A new folder in which to keep the sessions, as V01, V02 and so on.
    """
    paths = [(recording.resolve(), targets) for recording, targets in borrow]
    if out and is_taken(out):
        raise UserError(f"{out} already holds files, and nothing is overwritten. Choose another.")
    yield from each(
        partial(_rehearse, study.resolve(), strength, paths, out and out.resolve()), range(people)
    )


def summarise_plan(file: StudyFile, done: Sequence[Rehearsed]) -> dict[str, Any]:
    """What ``plan --json`` prints."""
    study, scored = file.study, [one.scores for one in done if one.scores]
    names = scored[0] if scored else ()
    pairs = Measure("", {name: [own[name] for own in scored] for name in names}).contrasts

    def needed(effect_size: float) -> int | None:
        """More than the test needs, for those whom it leaves out."""
        count = people_needed(np.nan_to_num(effect_size), len(pairs))
        return count and int(np.ceil(count * len(done) / len(scored)))

    def span(values: Sequence[float]) -> dict[str, float]:
        return {"median": float(np.median(values)), "least": min(values), "most": max(values)}

    factors = {name for own in (study, *study.searches.values()) for name in own.factors.used}
    return {
        "virtual": True,
        "people": len(done),
        "responded": len(scored),
        "minutes": span([one.minutes for one in done]),
        "flicker_minutes": span([one.flicker_min for one in done]),
        "flicker_limit_minutes": study.limits.max_total_s / 60,
        "not_modelled": sorted(factors - MODELLED),
        "comparisons": [
            {
                "first": pair.first,
                "second": pair.second,
                "difference": pair.difference._asdict(),
                "effect_size": float(np.nan_to_num(pair.effect_size.mean)),
                "participants": needed(pair.effect_size.mean),
                "participants_at_least": needed(max(map(abs, pair.effect_size))),
                "participants_at_most": needed(
                    max(0.0, pair.effect_size.low, -pair.effect_size.high)
                ),
            }
            for pair in pairs
        ],
    }


def _rehearse(
    study: Path,
    strength: float,
    borrow: Sequence[tuple[Path, TargetsFile]],
    out: Path | None,
    seed: int,
) -> Rehearsed:
    file = StudyFile.load(study)
    options: dict[str, Any] = {
        "traits": Traits(strength),
        "mains_hz": file.study.amplifier.mains_hz,
    }
    if borrow:
        person = VirtualPerson.borrowing(*borrow[seed % len(borrow)], seed, **options)
    else:
        person = VirtualPerson(seed, **options)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, f"V{seed + 1:02}")  # alone, so that its seed sets the order of arms
        simulate_session(file, folder, seed, Operator(), person=person, name=folder.name)
        session = load_session(folder)
        if out:
            shutil.copytree(folder, out / folder.name)
    outcome, variants = Outcome.of(session.course), Variants(session)
    scores = variants.relative_scores if outcome.response == "shown" and variants.complete else {}
    flicker_s = sum(answer.shown.flicker_s for answer in session.all(Answer))
    return Rehearsed(outcome.minutes, flicker_s / 60, scores)
