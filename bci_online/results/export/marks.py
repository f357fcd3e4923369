"""What happened during one part of a session, as named stretches of its exported EEG."""

from collections import ChainMap
from collections.abc import Iterator

from bci_online.results.export import state_marks
from bci_online.results.export.tables import FACTORS, Row, Stretch, answer_row, answers
from bci_online.results.export.timeline import Timeline
from bci_online.session.config.factors import BUILT_IN
from bci_online.session.events import Answer, Closed, Entry, Note, Part, Rest, Trial, facts
from bci_online.session.log.folder import AnySession, Session, StateSession
from stimuli import Scene
from stimuli.codes import code_of

_IN_ANY_SESSION = {
    "trial_type": (
        "rest/PURPOSE, operator/CONTROL and amplifier/EVENT. "
        "BAD_ACQ_SKIP is a gap in the EEG, filled with zeros; "
        "BAD boundary is a jump of the clock or a gap that was not filled; BAD_unlogged follows "
        "the last step logged before a crash; other BAD_ names are the flags of a trial."
    ),
    "sample": "The sample nearest to the onset, counted from 0.",
    "value": "The code of the integer marker and the TTL pulse at this onset.",
}
_DESCRIPTIONS = {
    "trial_type": (
        "cue, baseline, flicker/PHASE/target_N (N is the cued target), decision/target_N, "
    ),
    "arm": "The arm that was searching, or whose result was shown.",
    "block": "The block, counted from 1.",
    "cue": "The target to look at, counted from 1 in reading order.",
    "cue_hz": "The cued target's flicker frequency in Hz.",
    "cue_phase_deg": "The phase of the cued target's sine at the onset, in degrees.",
    "decision": "The target that the live decoder chose.",
    "correct": "1 if the decision was the cued target, else 0.",
    "dropped_frames": "Frames that the screen missed during the flicker.",
    "display_delay_ms": "How long light lagged the onset, by a photodiode; not applied to onset.",
}


def descriptions(session: AnySession) -> dict[str, str]:
    """What each column of the events means."""
    own = _described(session) if isinstance(session, Session) else state_marks.described(session)
    return _IN_ANY_SESSION | own | {"trial_type": own["trial_type"] + _IN_ANY_SESSION["trial_type"]}


def _described(session: Session) -> dict[str, str]:
    used = (own.factors.used for own in (session.study, *session.study.searches.values()))
    factors = ChainMap(*used, {name: BUILT_IN[name] for name in FACTORS}).items()
    return _DESCRIPTIONS | {name: factor.description or factor.label for name, factor in factors}


def marks(session: AnySession, part: Part, timeline: Timeline) -> list[Row]:
    """Rows with ``onset`` and ``duration`` in seconds of the file, and the ``descriptions``."""
    rows: list[Row] = [
        {"onset": at_s, "duration": s, "trial_type": "BAD_ACQ_SKIP" if s else "BAD boundary"}
        for at_s, s in timeline.gaps()
    ]
    for name, start_s, end_s, details in _stretches(session, part):
        onset_s = timeline.onset_s(start_s)
        duration_s = timeline.onset_s(end_s) - onset_s
        rows.append(details | {"onset": onset_s, "duration": duration_s, "trial_type": name})
    rows = [row | {"sample": round(row["onset"] * timeline.rate_hz)} for row in rows]
    within = (row for row in rows if row["sample"] < round(timeline.duration_s * timeline.rate_hz))
    return sorted(within, key=lambda row: row["onset"])


def _stretches(session: AnySession, part: Part) -> Iterator[Stretch]:
    if isinstance(session, StateSession):
        own = state_marks.stretches(session)
    else:
        own = {id(answer): [*_answer(answer, scene)] for answer, scene in answers(session)}
    logged_s, closed = -float("inf"), False
    for event in events_of(session, part):
        logged_s = done.end_s if (done := facts(event)) else logged_s
        closed |= isinstance(event, Closed)
        if isinstance(event, Rest):
            yield f"rest/{event.purpose}", event.rested.start_s, event.rested.end_s, {}
        elif isinstance(event, Note) and event.kind != "missing":
            source = "amplifier" if event.kind in ("silence", "fault", "back") else "operator"
            yield f"{source}/{event.kind}", event.time_s, event.time_s, {}
        else:
            yield from own.get(id(event), ())
    if not closed:
        yield "BAD_unlogged", logged_s, float("inf"), {}


def events_of(session: AnySession, part: Part) -> Iterator[Entry]:
    """The entries that were logged in a part, also if the next part's first entry is lost."""
    samples = 0
    for event in session.events[session.events.index(part) + 1 :]:
        done = facts(event)
        if isinstance(event, Part) or (done and done.samples < samples):
            return
        yield event
        if isinstance(event, Closed):
            return
        samples = done.samples if done else samples


def _answer(answer: Answer, scene: Scene | None) -> Iterator[Stretch]:
    shown, cue = answer.shown, answer.cue
    where = {"block": answer.block + 1, "arm": getattr(answer, "arm", None)}

    def coded(event: str) -> Row:
        return where | {"value": code_of({"event": event, "cue": cue})}

    still_until_s = shown.end_s if shown.onset_s is None else shown.onset_s
    if cue is not None:
        yield (
            "cue",
            shown.start_s,
            shown.baseline_s or still_until_s,
            coded("cue") | {"cue": cue + 1},
        )
    if shown.baseline_s is not None:
        yield "baseline", shown.baseline_s, still_until_s, coded("baseline")
    if shown.onset_s is not None:
        name = f"flicker/{answer.phase if isinstance(answer, Trial) else 'use'}"
        details = answer_row(answer, scene) | coded("flicker")
        if cue is not None:
            name, details["cue_phase_deg"] = (
                f"{name}/target_{cue + 1}",
                scene and scene.phases_deg[cue],
            )
        yield name, shown.onset_s, shown.onset_s + shown.flicker_s, details
    if answer.decision is not None and shown.answered_s is not None:
        yield f"decision/target_{answer.decision + 1}", shown.answered_s, shown.answered_s, where
    for flag in answer.flags if isinstance(answer, Trial) else ():
        yield f"BAD_{flag.replace(' ', '_')}", shown.start_s, still_until_s + shown.flicker_s, where
