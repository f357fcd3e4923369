"""The search's pace, and the verdicts that end a session."""

from itertools import pairwise

import numpy as np
import pytest

from bci_online.results.outcome import Outcome
from bci_online.results.summary import summarise
from bci_online.session.events import Calibration, Confirmation, Proposal, Selection, Trial
from bci_online.session.use_request import UseRequest
from bci_online.simulation.person import Traits
from tests.session.cast import STRONG, Person, single_trials

UNTIL_SURE = {"confirmation_pairs": None, "calibration_trials": None, "background_s": 10}


def test_a_long_block_has_a_rest_in_every_minute(simulate):
    protocol = {"trials": 20, "flicker_s": 5, "cue_s": 1, "rest_s": 8}
    simulate(person=(person := Person()), search={"blocks": 1}, protocol=protocol)
    rests_s = [(a[1], b[0]) for a, b in pairwise(person.flickers) if b[0] - a[1] >= 8]
    edges_s = [person.flickers[0][0], *np.ravel(rests_s), person.flickers[-1][1]]
    assert len(person.flickers) == 20
    assert 45 < max(np.diff(edges_s)[::2]) <= 60


def test_the_papers_protocol_runs_from_a_few_lines(simulate):
    search = {"method": "published", "objective": "ersp", "blocks": 2}
    closing = {"confirmation_pairs": 0, "calibration_trials": 0}
    session = simulate(short=False, person=Person(), search=search, protocol=closing)
    blocks = session.course.phase("search")
    assert [(block.trials_used, block.score) for block in blocks] == [(8, b.ersp) for b in blocks]
    first, second = (session.course.trials[block.block] for block in blocks)
    assert second[0].shown.start_s - first[-1].shown.onset_s >= 4 + 10 - 0.01


@pytest.mark.parametrize(("leak", "response"), [(0, "none"), (10, "leak")])
def test_no_response_or_a_leak_recommends_nothing(simulate, cli, leak, response):
    person, use = Person(traits=Traits(strength=0, leak=leak)), UseRequest(copy="1")
    session = simulate(person=person, use=use, factors=STRONG, **single_trials(0.6, **UNTIL_SURE))
    result = summarise(session)
    assert result["response"] == response
    assert result["recommended"] is result["chosen"] is result["gentlest"] is None
    assert "electrodes" in result["advice"]
    assert not session.course.phase("calibration")
    assert not session.all(Selection)
    assert "found no response" in cli("use", session.folder, "--photosensitive", "no").err


def test_a_start_that_proves_better_is_kept(simulate):
    class Fickle(Person):
        """Responds more to the first interface only once the search is over."""

        def see(self, time_s, marker):
            if marker["event"] == "flicker":
                first = (self.flickers or [(0, 0, marker)])[0][2]["interface"]
                favoured = (marker["interface"] == first) == (marker["block"] >= 4)
                self.traits = Traits(strength=5 if favoured else 0.3, lapse_share=0)
            super().see(time_s, marker)

    study = single_trials(None, **UNTIL_SURE) | {"search": {"blocks": 4}}
    session = simulate(person=Fickle(), factors=STRONG, **study)
    outcome = Outcome.of(session.course)
    assert outcome.kept_start
    assert session.last(Confirmation).gain.high < 0
    assert session.last(Calibration).interface == outcome.start


def test_an_interface_has_no_gain_over_itself(simulate):
    factors = STRONG | {"frequency_hz": {"fixed": 15}, "shape": {"fixed": "circle"}}
    study = single_trials(None, confirmation_pairs=2) | {"search": {"blocks": 1}}
    session = simulate(person=Person(), factors=factors, **study)
    assert {block.arm for block in session.course.phase("confirmation")} == {"start", "recommended"}
    assert (session.last(Confirmation).response, session.last(Confirmation).gain) == ("shown", None)


def test_confirmation_and_calibration_stop_when_they_are_sure(simulate):
    factors = STRONG | {"size_deg": {"range": [0.5, 6], "prior": {"mean": 0.5, "sd": 2}}}
    session = simulate(person=Person(), factors=factors, **single_trials(0.4, **UNTIL_SURE))
    calibration = session.last(Calibration)
    assert session.last(Confirmation).gain.low > 0
    assert len(session.course.phase("confirmation")) == 8
    assert (calibration.trials, calibration.go) == (12, True)


def test_a_study_can_choose_the_gentlest_interface(simulate):
    study = single_trials(0.6, calibration_trials=1)
    study["search"]["choose"] = "gentlest"
    result = summarise(simulate(person=Person(), **study))
    assert result["chosen"] == result["gentlest"] != result["recommended"]


def test_a_search_on_the_spellers_layout_is_not_shrunk_afterwards(simulate):
    study = single_trials(0.3, flicker_s=2)
    study["search"]["layout"] = "speller"
    person = Person()
    session = simulate(person=person, use=UseRequest(speller=True, copy="A"), **study)
    assert {len(marker["labels"]) for *_, marker in person.flickers} == {40}
    assert session.last(Selection).interface == session.last(Proposal).interface
    assert summarise(session)["free_use"][0]["changes"] == []
    assert len({str(trial.interface) for trial in session.all(Trial)}) > 1
