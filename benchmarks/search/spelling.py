"""Spelling after the default session, and after a search on the speller's own layout."""

from pathlib import Path

import numpy as np

from bci_online.session import runner
from bci_online.session.events import Selection
from bci_online.session.log.folder import EventLog, load_session
from bci_online.session.protocol.free_use import summarise_uses
from bci_online.session.rigs.simulated import SimulatedEquipment
from benchmarks.optimiser.runs import print_table
from benchmarks.search.people import person
from benchmarks.search.runs import Record, each, simulated

SENTENCE = "THE QUICK BROWN FOX JUMPS OVER 12 DOGS."
_AWAY_S = 120


def spelt(seed: int, study: str) -> Record:
    """Copying a sentence, and then looking away."""
    copying = runner.UseRequest(speller=True, copy=SENTENCE)
    with simulated(person(seed, "typical"), seed, study, copying) as session:
        if not (uses := summarise_uses(session.events)):
            return {"right": 0, "made": 0, "rate": 0, "false": 0, "away_s": 0, "done": False}
        spent_s = session.study.limits.max_total_s - _AWAY_S
        equipment = SimulatedEquipment(session.study, person(seed, "typical"), spent_s)
        with EventLog(session.folder) as log:
            runner.run(session.folder, log, equipment, runner.Operator(), runner.UseRequest(True))
        idle = load_session(session.folder).all(Selection)[len(session.all(Selection)) :]
    return {
        "right": (uses[0].accuracy or 0) * uses[0].selections,
        "made": uses[0].selections,
        "rate": uses[0].characters_per_min or 0,
        "done": uses[0].text == SENTENCE,
        "false": sum(selection.decision is not None for selection in idle),
        "away_s": sum(selection.shown.flicker_s for selection in idle),
    }


def spelling(people: int, images: Path) -> None:
    rows = []
    for study, title in (("default", "Four targets"), ("speller", "The speller's layout")):
        records = each(spelt, range(people // 3), study)
        total = {key: sum(record[key] for record in records) for key in records[0]}
        rates = [record["rate"] for record in records]
        rows.append(
            [
                title,
                f"{total['done']} of {len(records)}",
                f"{total['right'] / total['made']:.1%}",
                f"{np.mean(rates):.1f} ({min(rates):.1f} to {max(rates):.1f})",
                f"{total['false']} in {total['away_s'] / 60:.0f} min",
            ]
        )
    header = ["Searched on", "Finished", "Right", "Characters a minute", "Selections, looking away"]
    print_table("Copying a sentence", header, rows)
