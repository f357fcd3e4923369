"""Rehearsing a study on a participant who is not a person."""

from pathlib import Path
from typing import Any

from bci_online.errors import UserError
from bci_online.results.outcome import Outcome
from bci_online.results.summary import summarise
from bci_online.results.truth import MODELLED, Truth
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.log.folder import Session, load_session
from bci_online.session.protocol.keyboard import spellable
from bci_online.session.runner import Operator
from bci_online.session.use_request import UseRequest
from bci_online.simulation.participant import AnyParticipant
from bci_online.simulation.person import VirtualPerson
from bci_online.views.report import write_report
from calibration import CalibrationError
from stimuli import StimulusError


def rehearse(
    study: Path | str,
    out: Path | str,
    participant: AnyParticipant,
    *,
    seed: int = 0,
    spell: str | None = None,
    after: Path | str | None = None,
) -> dict[str, Any]:
    """Run a study on a virtual clock, and return what ``demo --json`` prints.

    Args:
        study: The study file.
        out: A new folder for the session, whose name is the participant's ID.
        participant: Any object with ``labels``, ``rate_hz``, ``see(time_s, marker)`` and
            ``eeg(times_s)``, which gives (samples, channels) in µV.
        seed: With the study's own seed, it fixes the session's random choices.
        spell: A text to copy on the speller afterwards, if a response was shown.
        after: An earlier session's folder. This one is then the same person's next day.

    Raises:
        UserError: Where a session would end with a message.
    """
    file, folder = StudyFile.load(Path(study)), Path(out)
    if seed < 0:
        raise UserError(f"The seed is {seed}. Give 0 or more.")
    use = None if spell is None else UseRequest(speller=True, copy=spell)
    if spell is not None:
        spellable(spell, file.study.use)  # refuses before the search
    try:
        simulate_session(
            file,
            folder,
            seed,
            Operator(),
            person=participant,
            name=folder.resolve().name,
            use=use,
            earlier=None if after is None else load_session(after),
        )
    except (CalibrationError, StimulusError) as error:
        raise UserError(str(error)) from error
    session = load_session(folder)
    return (
        summarise(session) | truth(session, participant) | {"report": str(write_report([session]))}
    )


def truth(session: Session, participant: AnyParticipant) -> dict[str, float | None]:
    """The recommended interface's share of the person's best, where their surface is known."""
    recommended, study = (
        Outcome.of(session.course).recommended,
        session.study.arm(session.course.arm),
    )
    modelled = set(study.factors.used) <= MODELLED
    if not (recommended and isinstance(participant, VirtualPerson) and modelled):
        return {"true_fraction": None}
    known = Truth(participant.surface, study, session.parts[0].display)
    return {"true_fraction": known.share(recommended)}
