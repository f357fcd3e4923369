"""Spelling after the default session: sentences, random letters, and looking away."""

import shutil
import string
import tempfile
from pathlib import Path

import numpy as np

from bci_online.session import runner
from bci_online.session.config.use import UseTable
from bci_online.session.events import Selection
from bci_online.session.log.folder import EventLog, Session, load_session
from bci_online.session.log.uses import summarise_uses
from bci_online.session.operator import Controls, Observer
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.use_request import UseRequest
from benchmarks.optimiser.runs import print_table
from benchmarks.search.people import Unhurried, person
from benchmarks.search.runs import Record, each, simulated

SENTENCES = (  # model-written, and used for no choice of design
    "I would like a cup of tea, please.",
    "Can you turn off the kitchen light?",
    "My sister is coming to visit next week.",
    "The weather has been cold all morning.",
    "Please call the doctor about my medicine.",
    "We should leave before the traffic gets bad.",
    "I slept much better than last night.",
    "Do you know when the shop closes?",
    "Thank you for bringing the flowers.",
    "I have been thinking about our holiday.",
    "The children are playing in the garden.",
    "Could you read me the news later?",
    "It hurts when I move my left arm.",
    "Remember to feed the cat tonight.",
    "I am looking forward to the weekend.",
    "What did you have for lunch today?",
)
UNLIKELY = "Ask Siobhan Nkemelu for 27 quetzals."
PLAIN = UseTable(  # letters and digits, with no language model and a fixed pause
    speller_keys=(*string.ascii_uppercase, *string.digits, *"_.,⌫"), language="none", pause_s=1.0
)
_AWAY_S, _SLOW_S, _LETTERS = 120, 1.5, 24
_FIRST = 16  # earlier seeds showed the faults that the order of frequencies mends
ROWS = {
    "everyday": "Everyday sentences",
    "plain everyday": "The same on plain keys",
    "slow": f"The same, needing {_SLOW_S:g} s to find each key",
    "unlikely": "Names and numbers",
    "random": "Random letters",
    "plain random": "The same on plain keys",
}


class _Timer(Observer):
    """Stops free use after so much flicker."""

    def __init__(self, seconds: float) -> None:
        self.controls, self._left_s = Controls(), seconds
        self._running = False

    def status(self, text: str) -> None:
        self._running = True

    def event(self, event: object) -> None:
        if self._running and isinstance(event, Selection):
            self._left_s -= event.shown.flicker_s
            if self._left_s <= 0:
                self.controls.submit("stop")


def used(session: Session, someone: object, request: UseRequest, most_s: float = 1200) -> Record:
    """One spell of free use, on a copy of the session as it stood after its calibration."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, timer = Path(shutil.copytree(session.folder, Path(scratch, "P"))), _Timer(most_s)
        with EventLog(folder) as log:
            equipment = SimulatedEquipment(session.study, someone)
            runner.run(folder, log, equipment, runner.Operator(timer.controls, timer), request)
        done = load_session(folder)
    (use,), selections = summarise_uses(done.events), done.all(Selection)
    return {
        "done": use.text == (request.copy or "").upper(),
        "rate": use.characters_per_min,
        "made": use.selections,
        "right": (use.accuracy or 0) * use.selections,
        "characters": len(use.text),
        "flicker_s": sum(selection.shown.flicker_s for selection in selections),
        "pause_s": float(np.mean([selection.pause_s for selection in selections])),
    }


def spelt(seed: int) -> Record:
    """Each row for one person, and then looking away."""
    sentence = SENTENCES[seed % len(SENTENCES)]
    letters = "".join(np.random.default_rng(seed).choice([*string.ascii_uppercase], _LETTERS))
    requests = {
        "everyday": UseRequest(True, sentence),
        "plain everyday": UseRequest(True, sentence.replace("?", "."), table=PLAIN),
        "slow": UseRequest(True, sentence),
        "unlikely": UseRequest(True, UNLIKELY),
        "random": UseRequest(True, letters),
        "plain random": UseRequest(True, letters, table=PLAIN),
    }
    with simulated(person(seed, "typical"), seed) as session:
        if not session.course.chosen:
            return {}
        record = {"away": used(session, person(seed, "typical"), UseRequest(True), _AWAY_S)}
        for name, request in requests.items():
            someone = person(seed, "typical")
            someone = Unhurried(someone, _SLOW_S) if name == "slow" else someone
            record[name] = used(session, someone, request)
    return record


def spelling(people: int, images: Path) -> None:
    records, rows = each(spelt, range(_FIRST, _FIRST + people // 2)), []
    for name, title in ROWS.items():
        own = [record[name] for record in records if record]
        total = {key: sum(one[key] for one in own) for key in own[0]}
        rates = [record[name]["rate"] if record else 0 for record in records]
        rows.append(
            [
                title,
                f"{total['done']} of {len(records)}",
                f"{total['right'] / total['made']:.1%}",
                f"{total['characters'] / total['made']:.2f}",
                f"{total['pause_s'] / len(own):.2f}",
                f"{np.mean(rates):.1f} ({min(rates):.1f} to {max(rates):.1f})",
            ]
        )
    header = [
        "Text",
        "Finished",
        "Right",
        "Characters a selection",
        "Pause, s",
        "Characters a minute",
    ]
    print_table("Copying", header, rows)
    away = [record["away"] for record in records if record]
    made, minutes = sum(one["made"] for one in away), sum(one["flicker_s"] for one in away) / 60
    print(f"Looking away: {made} selections in {minutes:.0f} minutes of flicker.")
