"""One participant's run of each kind. Results are kept in benchmarks/results/search."""

import json
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from bci_online.results.outcome import Outcome
from bci_online.results.truth import Truth
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.log.folder import Session, load_session
from bci_online.session.runner import Operator
from bci_online.session.use_request import UseRequest
from bci_online.simulation.person import VirtualPerson
from benchmarks.lab import write_study
from benchmarks.search import chair, peers
from benchmarks.search.people import person
from calibration import Estimate, Point
from calibration.numerics import one_thread

RESULTS = Path(__file__).parents[1] / "results" / "search"
PEER_TRIALS = 100
STUDIES: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"search": {"method": "published", "objective": "ersp", "blocks": 15}},
    "speller": {"search": {"layout": "speller"}},
} | {name: {"search": {"objective": name}} for name in ("ersp", "snr", "accuracy", "itr")}
_FRESH_TRIALS = 60  # of each interface
Record = dict[str, Any]


def each(work: Callable[..., Record], seeds: Iterable[int], *arguments: str) -> list[Record]:
    """``work(seed, *arguments)`` for each seed, from the folder where it has been done before."""
    folder = RESULTS / "-".join([work.__name__, *arguments])
    folder.mkdir(parents=True, exist_ok=True)
    paths = {seed: folder / f"{seed}.json" for seed in seeds}
    missing = [seed for seed, path in paths.items() if not path.exists()]
    Parallel()(delayed(_keep)(paths[seed], work, seed, *arguments) for seed in missing)
    return [json.loads(path.read_text(encoding="utf-8")) for path in paths.values()]


def _keep(path: Path, work: Callable[..., Record], *arguments: Any) -> None:
    with one_thread():
        path.with_suffix(".part").write_text(json.dumps(work(*arguments)), encoding="utf-8")
    path.with_suffix(".part").replace(path)


@contextmanager
def simulated(
    someone: VirtualPerson, seed: int, study: str = "default", use: UseRequest | None = None
) -> Iterator[Session]:
    """A whole session, as ``rehearse`` runs it."""
    with tempfile.TemporaryDirectory() as scratch:
        file = StudyFile.load(write_study(Path(scratch), short=False, **STUDIES[study]))
        simulate_session(file, file.data_folder / "P", seed, Operator(), person=someone, use=use)
        yield load_session(file.data_folder / "P")


def session(seed: int, kind: str, study: str = "default") -> Record:
    """A session's true shares and its minutes. Without a recommendation the start counts."""
    someone = person(seed, kind)
    with simulated(someone, seed, study) as done:
        course, outcome = done.course, Outcome.of(done.course)
    truth, calibration = (
        Truth(someone.surface, done.study, done.parts[0].display),
        course.calibration,
    )
    record = {
        "curve": [
            (done.study.pace.duration_s(p.known) / 60, truth.share(p.best))
            for p in course.proposals
        ],
        "start": truth.share(outcome.start),
        "chosen": truth.share(outcome.chosen or outcome.start),
        "gentlest": outcome.gentlest and truth.share(outcome.gentlest),
        "light": outcome.gentlest and _light(outcome.gentlest) / _light(outcome.recommended),
        "response": outcome.response,
        "kept_start": outcome.kept_start,
        "minutes": outcome.minutes,
        "go": calibration.go,
    }
    if outcome.recommended and study == "default" and kind in ("typical", "misleading"):
        best, start = _true_scores(seed, kind, [outcome.recommended, outcome.start])
        confirmation = course.confirmation
        gains = confirmation.gain, confirmation.weighed_gain, course.proposals[-1].expected_gain
        record["covered"] = [_holds(outcome.estimate, best)]
        record["covered"] += [gain and _holds(gain, best - start) for gain in gains]
        record["bias"] = outcome.estimate.mean / best
    return record


def peer(seed: int, kind: str, name: str) -> Record:
    """Another optimiser's curve, with the default's trials and scores."""
    searcher = {"pibo": peers.PiBO, "aepsych": peers.AEPsych}[name](seed, PEER_TRIALS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        curve = chair.search(searcher, person(seed, kind), seed, PEER_TRIALS, lambda n: n % 5 == 0)
    return {"curve": curve}


def _light(interface: Point) -> float:
    """Luminance times area, up to a constant."""
    return (interface["colour"] / 255) ** 2.2 * interface["size_deg"] ** 2


def _holds(estimate: Estimate, truth: float) -> bool:
    return bool(estimate.low <= truth <= estimate.high)


def _true_scores(seed: int, kind: str, interfaces: list[Point]) -> list[float]:
    """Each one's mean over many fresh trials, taken in turn, of a twin who does not tire.

    The twin's trials neither waver nor lapse, which makes the mean precise, and it is then reduced
    by the share of lapses.
    """
    same = person(seed, kind)
    twin = VirtualPerson(seed, traits=replace(same.traits, spread=0, lapse_share=0), head=same.head)
    twin.surface = replace(same.surface, fatigue_per_block=0.0)
    seat = chair.Chair(twin, seed + 1)
    scores = [[seat.trial(one)[1] for one in interfaces] for _ in range(_FRESH_TRIALS)]
    return (np.mean(scores, axis=0) * (1 - same.traits.lapse_share)).tolist()
