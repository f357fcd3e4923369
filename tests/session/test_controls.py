"""What the operator asks for is refused with a reason, or is logged and obeyed."""

import pytest

from bci_online.errors import UserError
from bci_online.results.summary import summarise
from bci_online.session.events import Block, Calibration, Note, Proposal, Rest, Trial
from bci_online.session.replay import recompute
from tests.session.cast import STRONG, Person, Script, resume, single_trials


class After(Script):
    """Gives all its controls at once, as the first entry for which ``when`` holds is logged."""

    def __init__(self, when, *controls):
        super().__init__()
        self._when, self._waiting = when, list(controls)

    def event(self, event):
        while self._waiting and self._when(event):
            self.controls.submit(*self._waiting.pop(0))


def test_every_control_is_logged_obeyed_and_replayed(simulate):
    script = Script(
        ("Rest", "veto"),
        ("Block 1", "note", "=1+1 <b>"),
        ("Block 1", "comfort", "2"),
        ("Block 1", "comfort", "6"),
        ("Block 2", "pause"),
        ("Block 2", "resume"),
        ("Block 2", "repeat"),
    )
    session = simulate(operator=script.operator, person=Person())
    notes = session.all(Note)
    assert [(note.kind, note.block) for note in notes] == [
        *(("veto", None), ("note", 0), ("comfort", 0), ("comfort", 0)),
        *(("pause", 1), ("resume", 1), ("repeat", 1)),
    ]
    first, second, again = session.all(Block)
    assert first.interface != session.all(Proposal)[0].interface == notes[0].interface
    assert again.interface == second.interface
    assert [seen.score for seen in session.course.observations] == [first.score, again.score]
    assert session.course.comfort == {0: 6}
    assert [trial.shown.cut for trial in session.all(Trial)].count("pause") == 1
    assert recompute(session).differences == []


def test_the_search_ends_early_to_keep_within_the_limit_on_flicker(simulate):
    script = Script(("Block 1", "repeat"))
    session = simulate(operator=script.operator, person=Person(), limits={"max_total_s": 6})
    assert "limit on flicker" in session.last(Proposal).stop
    assert sum(trial.shown.flicker_s for trial in session.all(Trial)) == pytest.approx(6)


def test_an_interface_that_is_vetoed_in_a_pause_does_not_flicker_again(simulate):
    class Pausing(Script):
        def event(self, event):
            if isinstance(event, Trial) and event.shown.cut == "pause":
                self.steps = [("", "veto"), ("", "resume")]

    script = Pausing(("Block 2", "pause"))
    session = simulate(operator=script.operator, person=(person := Person()), **single_trials(0.12))
    (vetoed,) = session.course.vetoes
    assert session.all(Trial)[1].interface == vetoed
    assert [trial.shown.cut for trial in session.all(Trial)][:4] == [None, "pause", "veto", None]
    later = [marker["interface"] for *_, marker in person.flickers if marker["block"]]
    assert later
    assert not any(vetoed.items() <= interface.items() for interface in later)


def test_controls_in_the_last_moment_of_the_last_rest_still_count(simulate):
    def last_rest(event):
        return isinstance(event, Rest) and event.rested.start_s > 7

    script = After(last_rest, ("veto",), ("repeat",))
    session = simulate(operator=script.operator, person=Person(), **single_trials(0.09))
    assert session.course.chosen not in session.course.vetoes != []
    assert [block.discarded for block in session.all(Block)] == [False, True, False]


def test_the_last_interface_cannot_be_vetoed(simulate):
    class Vetoing(Script):
        def outlook(self, left_s, rest_s):
            if "veto" in self.controls.offered:
                try:
                    self.controls.submit("veto")
                except UserError as error:
                    refusals.append(str(error))

    refusals, factors = [], STRONG | {"frequency_hz": {"fixed": 15}, "shape": {"fixed": "circle"}}
    session = simulate(operator=Vetoing().operator, person=Person(), factors=factors)
    assert session.course.vetoes == []
    assert "would leave no interface" in refusals[0]
    assert session.finished
    assert recompute(session).differences == []


def test_controls_just_before_stop_count_after_a_resume(simulate):
    script = After(lambda event: isinstance(event, Block), ("comfort", "3"), ("repeat",), ("stop",))
    stopped = simulate(operator=script.operator, person=Person())
    assert not stopped.finished
    assert [block["discarded"] for block in summarise(stopped)["blocks"]] == [True]
    session = resume(stopped.folder)
    first, again, _ = session.all(Block)
    assert (again.interface, session.course.comfort) == (first.interface, {0: 3})


def test_a_note_at_the_very_end_is_logged_and_a_later_one_is_refused(simulate):
    script = After(lambda event: isinstance(event, Calibration), ("note", "Thanks"))
    study = {"protocol": {"rest_s": 0}, "limits": {"min_rest_s": 0}, "search": {"blocks": 1}}
    session = simulate(operator=script.operator, person=Person(), **study)
    assert session.last(Note).text == "Thanks"
    with pytest.raises(UserError, match="has ended"):
        script.controls.submit("note", "Too late")


@pytest.mark.parametrize("cue", ["trial 2", "Rest"])
def test_the_first_rest_after_a_resume_is_a_whole_one(simulate, cue):
    study = {"protocol": {"rest_s": 9}, "limits": {"min_rest_s": 9}, "search": {"blocks": 1}}
    stopped = simulate(operator=Script((cue, "stop")).operator, person=Person(), **study)
    assert resume(stopped.folder, person := Person()).finished
    assert person.flickers[0][0] >= 9
