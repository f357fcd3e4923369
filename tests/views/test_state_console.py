"""The console of a state session and of live state decoding, in headless Chromium."""

import contextlib
import json
import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from bci_online.errors import UserError
from bci_online.session.log.folder import load_state_session
from bci_online.session.operator import OF_STATES, Controls, Operator
from bci_online.session.state.running import simulate
from bci_online.session.state.study_file import StateStudyFile
from bci_online.states.method import Method
from bci_online.states.names import Kind
from bci_online.states.training import Trainer
from bci_online.views.console import serve
from benchmarks.lab import running, wait_for
from tests.amplifiers import Amplifier
from tests.session.test_states import BRIEF, MOOD, Person, state_study
from tests.states.made import CHANNELS, examples

MARKUP = "<img src=a onerror=alert(1)>"


def test_the_operator_sees_the_plan_and_answers_and_skips_from_the_page(page, tmp_path):
    tasks = [{"label": MARKUP, "seconds": 3}, {"label": "film", "seconds": 1800}]
    study = state_study(tmp_path, stimuli=tasks, ratings=MOOD, protocol=BRIEF | {"answer_s": 600})
    file, controls, person = StateStudyFile.load(study), Controls(OF_STATES), Person()
    person.rate, folder = None, tmp_path / "P1"
    with serve(controls, "trials") as console, ThreadPoolExecutor() as pool:
        done = pool.submit(
            simulate, file, folder, person, "P1", Operator(controls, console), speed=4
        )
        try:
            page.goto(console.url)
            expect(page.locator("#question")).to_have_text("How was it?")
            expect(page.locator("#plan b")).to_have_text([MARKUP, "film"])
            expect(page.locator("#answers button:visible")).to_have_text([*"01234"])
            expect(page.locator("#virtual")).to_contain_text("Simulated")
            expect(page.locator("#search-card")).to_be_hidden()
            page.keyboard.press("2")  # as when the page has taken the keys from the window
            expect(page.locator("#plan li").first).to_contain_text("mood 2")
            page.locator("#skip").click()
            assert done.result(90) is None
        finally:
            with contextlib.suppress(UserError):  # it may have ended
                controls.submit("stop")
    course = load_state_session(folder).course
    assert (course.kept[0].ratings, course.skipped) == ({"mood": 2}, {1})


def test_live_decoding_reads_the_stream_as_the_study_does_and_draws_its_confidence(page, tmp_path):
    Trainer(examples(), Method()).model(Kind.LOGISTIC).save(model := tmp_path / "model.npz")
    study = state_study(tmp_path, amplifier={"labels": CHANNELS})
    with (
        Amplifier(labels=tuple("abcdef")),
        running("state", "decode", "--model", model, "--study", study, "--json") as run,
    ):
        told = wait_for(lambda: re.search(r"http\S+|^$|Error.*", run.stderr.readline()))[0]
        assert told.startswith("http"), told
        page.goto(told)
        expect(page.locator("#state")).to_have_text(re.compile("^(calm|busy)$"))
        expect(page.locator("#confidence")).to_contain_text(re.compile(r"\d+% sure"))
        expect(page.locator("#classes li")).to_have_count(2)
        expect(page.locator("#pause")).to_be_hidden()
        page.locator("#stop").click()
        out, errors = run.communicate(timeout=90)
    assert run.returncode == 0, errors
    assert json.loads(out)["estimates"][-1]["label"]
