"""A methods paragraph that says what one session really did."""

from collections.abc import Iterable, Iterator
from typing import Any

from bci_online.decoding.decoder import decoder_named
from bci_online.decoding.objectives.built_in import GAZE_SHIFT_S
from bci_online.lab_code import is_reference
from bci_online.results.decisions import Readiness, stand_in_text
from bci_online.results.outcome import Outcome
from bci_online.results.quality import counting, logged_seed, rests_s, scored_labels
from bci_online.session.config.factors import Factor
from bci_online.session.config.sections import ProtocolTable
from bci_online.session.config.study import Study
from bci_online.session.events import Answer, Trial
from bci_online.session.log.course import Course
from bci_online.session.log.folder import Session
from calibration import Choice, Continuous, Fixed

_METHODS = {
    "tuning": "Bayesian optimisation with a Gaussian process about a product of tuning curves",
    "published": "Bayesian optimisation with a prior-warped kernel and expected improvement "
    "(doi:10.13245/j.hust.210720)",
    "unwarped": "Bayesian optimisation with an unwarped Gaussian process",
    "latin": "a Latin hypercube design",
    "orthogonal": "an orthogonal design",
    "random": "random search",
}


def methods(session: Session) -> str:
    """Each sentence needs entries in the log. Empty for a session that never started its rig."""
    if not (session.parts or session.course.trials):
        return ""
    sections = _recording, _flicker, _trials, _design, _confirmation, _decoding, _software
    return " ".join(sentence for section in sections for sentence in section(session))


def _recording(session: Session) -> Iterator[str]:
    if session.virtual:
        yield "The participant and the EEG were simulated."
    for signal in (part.signal for part in session.parts[:1]):
        yield (
            f"EEG was recorded from {counting(len(signal.eeg), 'channel')} at {signal.rate_hz:g} "
            f"Hz, with mains at {session.study.amplifier.mains_hz} Hz."
        )
    for rest in session.course.rests:
        if rest.purpose == "background" and not rest.fault:
            seconds = rest.rested.end_s - rest.rested.start_s
            yield f"The session began with {seconds:.0f} s of resting EEG."
            break


def _flicker(session: Session) -> Iterator[str]:
    if not any(answer.shown.flicker_s for answer in session.all(Answer)):
        yield "No flicker was logged."
        return
    study, waves = session.study, "sine waves"
    if study.targets.waveform == "square":
        formats = [part.format for part in session.parts] or [session.opened.format]
        kinds = dict.fromkeys("plain" if format == 1 else "band-limited" for format in formats)
        waves = f"{' and later '.join(kinds)} square waves"
    screens = (
        f", on a {d.width_cm:.4g} × {d.height_cm:.4g} cm screen at {d.refresh_hz:.4g} Hz (gamma "
        f"{d.gamma:g}) seen from {d.distance_cm:g} cm"
        for d in (part.display for part in session.parts)
    )
    targets, count = study.targets, len(study.offsets_hz)
    each = "each at its own frequency" if count > 1 else "at one frequency"
    each += f" ({_listed(targets.frequencies_hz)} Hz)" if targets.frequencies_hz else ""
    if targets.phases_deg:
        each += f" and phase ({_listed(targets.phases_deg)}°)"
    elif count > 1:
        each += " and a quarter of a cycle from the last"
    yield f"{counting(count, 'target')} flickered as {waves}, {each}{next(screens, '')}."
    if targets.positions_deg:
        places = ", ".join(f"({_listed(place)})" for place in targets.positions_deg)
        yield f"Their centres were at {places}° right of and above the screen's."
    elif targets.layout != "grid":
        yield (
            "They lay at the screen's edges."
            if targets.layout == "edges"
            else f"They formed a {targets.layout}."
        )
    if targets.images:
        yield f"They showed the pictures {', '.join(targets.images)}."
    if any(trial.interface.get("pattern", "plain") != "plain" for trial in session.all(Trial)):
        yield "For a reversing or moving pattern, the frequency is that of its reversals."


def _listed(values: Iterable[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)


def _trials(session: Session) -> Iterator[str]:
    protocol, trials = session.study.protocol, session.all(Trial)
    if session.study.arms:  # each of which has a sentence on its own trials
        trials = [trial for trial in trials if trial.phase != "search"]
    if not any(trial.shown.flicker_s for trial in trials):
        return
    outside = " outside the searches" * bool(session.study.arms)
    yield f"A trial was {_trial(protocol)}."
    yield f"The session had {counting(len(trials), 'such trial')}{outside}."
    if practice := sum(trial.phase == "practice" for trial in trials):
        yield f"The first {counting(practice, 'trial')} were practice, and counted for nothing."
    if rests := rests_s(session):
        span = " to ".join(dict.fromkeys(f"{seconds:.0f}" for seconds in (min(rests), max(rests))))
        yield f"Between them came {counting(len(rests), 'rest')} of {span} s."
    if flags := dict.fromkeys(flag for trial in trials for flag in trial.flags):
        flagged, unusable = sum(bool(t.flags) for t in trials), sum(not t.usable for t in trials)
        yield f"Of the trials, {flagged} had a flag ({', '.join(flags)}) and {unusable} no score."


def _trial(protocol: ProtocolTable) -> str:
    baseline = f", a {protocol.baseline_s:g} s still baseline" * bool(protocol.baseline_s)
    return f"a {protocol.cue_s:g} s cue{baseline} and {protocol.flicker_s:g} s of flicker"


def _design(session: Session) -> Iterator[str]:
    opened, course = session.opened, session.course
    if opened.known:
        yield f"The interface was the one chosen on this person's day {opened.known.day}."
    arms: list[Any] = [arm for arm in opened.arm_order if arm in course.searches]
    if arms:
        yield f"The arms searched apart, in an order balanced between people: {', '.join(arms)}."
    for arm in arms or [None]:
        if arm:
            yield f"In {arm}, a trial was {_trial(session.study.arm(arm).protocol)}."
        yield from _search(session, session.study.arm(arm), course.of_arm(arm))
    if course.discarded:
        yield f"The operator discarded {counting(len(course.discarded), 'block')}."
    if course.vetoes:
        yield f"The operator vetoed {counting(len(course.vetoes), 'interface')}."


def _search(session: Session, study: Study, course: Course) -> Iterator[str]:
    table, blocks = study.search, course.phase("search")
    if not (scored := [block for block in blocks if block.score is not None]):
        return
    size = f"{counting(len(blocks), 'block')} of {counting(study.protocol.trials, 'trial')}"
    factors = ", ".join(map(_factor, study.factors.used.values(), study.factors.space.factors))
    if len({frozenset(block.interface.items()) for block in blocks}) == 1:
        yield f"One interface was shown for {size}."
    elif study.fixed_conditions:
        count = len({frozenset(block.interface.items()) for block in blocks})
        yield f"With no search, {count} conditions were shown in random rounds, for {size} in all."
    else:
        earlier = len(session.opened.earlier) * table.learn_from_earlier
        stop = course.proposals and course.proposals[-1].stop
        prior = f", starting from {counting(earlier, 'earlier participant')}," * bool(earlier)
        prior = prior or ", starting from this person's earlier day," * bool(
            session.opened.earlier and not course.arm
        )
        ending = f" (it ended because {stop})" if stop else " so far" * (not session.finished)
        yield f"The interface was searched by {_METHODS[table.method]}{prior} for {size}{ending}."
    yield f"The factors were {factors}; colour is the sRGB grey level of equal luminance."
    objective = study.objective.description.format(
        channels=scored_labels(session), window_s=table.score_window_s
    )
    error = ", with a jackknife standard error" * any(block.standard_error for block in scored)
    yield f"A block's score was {objective}{error}."
    if table.comfort_floor and course.comfort and Outcome.of(course).recommended:
        yield (
            f"The recommendation needed a likely comfort above {table.comfort_floor:g} of 7, "
            f"judged from {counting(len(course.comfort), 'rating')}."
        )


def _confirmation(session: Session) -> Iterator[str]:
    course = session.course
    verdict, blocks = course.confirmation, course.phase("confirmation")
    if verdict and verdict.response_p is not None:
        over = " over the cues" * (len(set(session.study.offsets_hz)) > 1)
        yield f"A randomisation test{over} judged whether the cued target drew a response."
    if verdict and verdict.arms:
        yield (
            f"The arms' results and the starting interface were compared on {len(blocks)} fresh "
            f"blocks in randomised, mirrored rounds, scored by {session.study.search.objective}."
        )
    elif verdict and verdict.gain:
        tested = "gentlest" if session.study.search.choose == "gentlest" else "best"
        yield (
            f"The search's {tested} and the starting interface were compared on {len(blocks)} "
            "fresh blocks in randomised, counterbalanced order, with a 90% t interval."
        )
        if verdict.weighed_gain and verdict.response == "shown":
            yield "The choice between them weighed that gain with the search's own estimate."
    elif blocks:
        yield f"After the search came {counting(len(blocks), 'fresh block')}, with no logged gain."


def _factor(factor: Factor, values: Continuous | Choice | Fixed) -> str:
    name, unit = factor.title or factor.name, factor.unit
    if isinstance(values, Choice):
        return f"{name} ({' or '.join(str(v).removesuffix('.0') for v in values.levels)}{unit})"
    if isinstance(values, Fixed):
        return f"{name} (fixed at {str(values.value).removesuffix('.0')}{unit})"
    prior = f", prior {values.prior.mean:g} ± {values.prior.sd:g}" if values.prior else ""
    return f"{name} ({values.low:g}–{values.high:g}{unit}{prior})"


def _decoding(session: Session) -> Iterator[str]:
    table, readiness = session.study.decoder, Readiness.of(session)
    if all(answer.decision is None for answer in session.all(Answer)):
        return
    window = (
        "as much EEG as it needed" if table.dynamic_stopping else f"{table.window_s:g} s of EEG"
    )
    own = is_reference(table.name)
    decoder = f"the lab's own {table.name}" if own else decoder_named(table.name).description
    yield (
        f"Trials were decoded live by {decoder}, from {window} starting "
        f"{table.start_s:g} s after the onset. Information transfer rates are Wolpaw's, and for "
        f"cued trials count {GAZE_SHIFT_S:g} s for each shift of gaze."
    )
    if stood_in := stand_in_text(session):
        yield stood_in
    if readiness and readiness.own.accuracy:
        trials = f"{counting(readiness.own.trials, 'trial')} of the chosen interface"
        yield (
            f"The decoder's accuracy was cross-validated on {trials}."
            if readiness.cross_validated
            else f"The decoder's accuracy is that of its live decisions on {trials}, each made "
            "before it learnt from that trial."
        )


def _software(session: Session) -> Iterator[str]:
    if versions := dict.fromkeys(
        ", ".join(f"{name} {version}" for name, version in part.versions.items())
        for part in session.parts
    ):
        yield f"Software: {'; after resuming, '.join(versions)}."
    if (seed := logged_seed(session)) is not None:
        yield f"The session's seed was {seed}, from the study's {session.study.seed}."
