"""The console in headless Chromium, against running virtual sessions."""

import contextlib
import http.client
import json
import multiprocessing
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from bci_online.errors import UserError
from bci_online.session import runner
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.events import Block, Note, Proposal, Trial
from bci_online.session.log.folder import load_session
from bci_online.session.operator import Controls, Observer, Observers, Offer
from bci_online.session.replay import recompute
from bci_online.session.use_request import UseRequest
from bci_online.simulation.person import Traits, VirtualPerson
from bci_online.streams.signal import Chunk
from bci_online.views.console import Console, link, serve
from bci_online.views.words import interface_text
from benchmarks.lab import running, wait_for, write_study

MARKUP = '<img src=a onerror="document.title=1"><b>é'


class Running(Observer):
    """A session on a thread. It pauses after each block or in free use, so a test is never late."""

    def __init__(self, controls, console, file, *, pausing):
        self.controls, self.url, self.folder = controls, console.url, file.data_folder / "session"
        self.events, self.pausing = [], pausing

    def event(self, event):
        self.events.append(event)
        if self.pausing and isinstance(event, Block):
            self.controls.submit("pause")

    def scene(self, scene):
        if scene.labels:
            self.controls.submit("pause")

    def chunk(self, chunk):
        if self.controls.paused:
            time.sleep(0.1 * len(chunk.times_s) / 250)

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@contextlib.contextmanager
def session_in(folder, *, person=None, use=None, **changes):
    file, controls = StudyFile.load(write_study(folder, **changes)), Controls()
    person = person or VirtualPerson(0, traits=Traits(strength=5, lapse_share=0))
    with serve(controls) as console, ThreadPoolExecutor() as pool:
        run = Running(controls, console, file, pausing=use is None)
        operator = runner.Operator(controls, Observers(console, run))
        run.result = pool.submit(
            simulate_session, file, run.folder, 0, operator, person=person, use=use
        )
        try:
            yield run
        finally:
            with contextlib.suppress(UserError):  # it may have ended
                controls.submit("stop")
        run.result.result()


def ask(url, method="GET", body=None, **headers):
    address = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=60)) as connection:
        connection.request(method, address.path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def logged(page, kind, count=1):
    expect(page.locator("#log b", has_text=re.compile(f"^{kind}$"))).to_have_count(count)


def test_console_steers_a_session_through_every_control_and_replay_honours_them(page, tmp_path):
    with session_in(tmp_path, search={"blocks": 3, "comfort_floor": 3}) as run:
        page.goto(run.url)
        logged(page, "block 1")
        expect(page.locator("#status")).to_have_text("Paused")
        expect(page.locator("#current-text")).to_have_text(
            interface_text(run.all(Block)[0].interface)
        )
        vetoed = interface_text(run.all(Proposal)[-1].interface)
        expect(page.locator("#next-text")).to_have_text(vetoed)

        page.dblclick("#veto")
        expect(page.locator("#next-text")).not_to_have_text(vetoed)
        expect(page.locator("#log li", has_text="veto")).to_contain_text(vetoed)
        page.click("#comfort [value='2']")
        expect(page.locator("#comfort [aria-pressed=true]")).to_have_text("2")
        page.click("#comfort [value='6']")
        expect(page.locator("#log")).to_contain_text("Block 1: 6, in place of 2")
        expect(page.locator("#comfort [aria-pressed=true]")).to_have_text("6")
        page.fill("#note", MARKUP)
        page.dblclick("#add-note")
        note = page.locator("#log li", has_text="note").locator("span")
        expect(note).to_have_text(f"Block 1: {MARKUP}")
        expect(page.locator("#note")).to_have_value("")
        page.click("#repeat")
        expect(page.locator("#progress")).to_contain_text("0 of 3 blocks")
        expect(page.locator("#next-title")).to_have_text("Next: block 2, as 1")
        expect(page.locator("#next-text")).to_have_text(page.text_content("#current-text"))
        page.click("#resume")
        logged(page, "block 2")
        expect(page.locator("#progress")).to_contain_text("1 of 3 blocks")
        expect(page.locator("#repeat")).to_have_text("Repeat block 2")
        at_once = "ids => ids.forEach(id => document.querySelector(id).click())"
        page.evaluate(at_once, ["#comfort [value='4']", "#repeat", "#stop"])
        assert run.result.result() == "The operator stopped it"
    expect(page.locator("#status")).to_contain_text("session has ended")
    expect(page.locator("#alarm")).to_contain_text("The operator stopped it")
    expect(page.locator("#eeg-card")).to_have_css("filter", "grayscale(1)")

    session = load_session(run.folder)
    assert [(n.kind, n.text, n.block) for n in session.all(Note) if n.kind != "pause"] == [
        ("veto", "", 0),
        ("comfort", "2", 0),
        ("comfort", "6", 0),
        ("note", MARKUP, 0),
        ("repeat", "", 0),
        ("resume", "", 0),
        ("comfort", "4", 1),
        ("repeat", "", 1),
        ("stop", "", 1),
    ]
    assert session.course.comfort == {0: 6, 1: 4}
    first, again = session.all(Block)
    assert first.interface == again.interface
    assert recompute(session).differences == []


def test_demo_serves_the_console_and_its_pause_button_and_escape_work(page, tmp_path):
    command = "demo", "--console", "--json", "--out", tmp_path / "demo"
    with running(*command, stdin=subprocess.PIPE) as demo:
        line = next(line for line in demo.stderr if "Operator console" in line)
        page.goto(line.split()[-1])
        page.click("#pause")
        expect(page.locator("#status")).to_have_text("Paused")
        print("note from the terminal", file=demo.stdin, flush=True)
        expect(page.locator("#log")).to_contain_text("from the terminal")
        page.fill("#note", "half a thought")
        page.keyboard.press("Escape")
        expect(page.locator("#alarm")).to_contain_text("no longer live")
        expect(page.locator("#note")).to_have_value("half a thought")
        assert demo.wait(120) == 1
        assert "The operator stopped it" in demo.stderr.read()
        assert json.load(demo.stdout)["report"] == str(tmp_path / "demo/report.html")


class Faulty(VirtualPerson):
    """Twenty channels, one of them flat and with markup for a label."""

    def __init__(self):
        super().__init__(0, channels=20)
        self.labels = (*self.labels[:19], MARKUP)
        self.info = type(self.info)(**vars(self.info) | {"labels": self.labels})

    def eeg(self, times_s):
        return super().eeg(times_s) * (np.arange(20) < 19)


class TestPausedConsole:
    @pytest.fixture(scope="class")
    @staticmethod
    def run(tmp_path_factory):
        with session_in(tmp_path_factory.mktemp("paused"), person=Faulty()) as run:
            wait_for(lambda: run.controls.paused and "veto" in run.controls.offered)
            yield run

    def test_console_shows_every_panel_from_this_machine_alone_also_after_a_reload(self, page, run):
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(run.url)
        page.reload()
        expect(page.locator("#virtual")).to_contain_text("Simulated")
        expect(page.locator("#electrodes button")).to_have_count(20)
        expect(page.locator("#faults")).to_have_text(f"{MARKUP} flat")
        expect(page.locator("#left")).to_have_text(re.compile(r"^0:\d\d$"))
        expect(page.locator("#exposure")).to_have_text("0:03 of 20:00")
        expect(page.locator("#flagged")).to_have_text("0 of 2")
        expect(page.locator("#gaps")).to_have_text("0")
        beliefs = [f"{belief:.0%}" for belief in run.all(Trial)[-1].probabilities]
        expect(page.locator("#evidence b")).to_have_text(beliefs)
        expect(page.locator("#next rect")).to_have_count(5)
        for chart in ("traces", "spectrum", "search"):
            inked = (
                "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"
            )
            assert page.locator(f"#{chart} canvas").evaluate(inked)
        page.click("#electrodes .fault")
        expect(page.locator("#page")).to_have_text("3 of 3")
        page.click("#later")
        expect(page.locator("#page")).to_have_text("1 of 3")
        assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
        assert page.evaluate("document.getAnimations().length") == 0
        assert all(url.startswith(run.url) for url in asked)

    @pytest.mark.parametrize("note", [" ", "x" * 2001])
    def test_console_says_why_a_note_is_refused_and_keeps_it(self, page, run, note):
        page.goto(run.url)
        page.fill("#note", note)
        page.click("#add-note")
        expect(page.locator("#refusal")).to_have_text("A note needs 1 to 2000 characters.")
        expect(page.locator("#note")).to_have_value(note)

    def test_console_refuses_a_wrong_token_or_host_name(self, page, run):
        root = f"http://{urlsplit(run.url).netloc}/"
        for url, reason in (
            (root, "token"),
            (f"{root}state", "token"),
            (f"{root}é/state", "token"),
            (f"{run.url[:-2]}/", "token"),
            (run.url.replace("127.0.0.1", "localhost"), "only at 127.0.0.1"),
        ):
            assert page.goto(url).status == 403
            expect(page.locator("body")).to_contain_text(reason)
        assert page.goto(run.url.removesuffix("/")).url == run.url

    def test_console_refuses_a_page_of_another_origin_that_has_the_token(self, page, run):
        with page.expect_response(f"{run.url}control") as answered:
            page.set_content(f'<form method="post" action="{run.url}control"><button>')
            page.click("button")
        assert answered.value.status == 403
        for origin in ("http://localhost:1", "null"):
            status, text, _ = ask(f"{run.url}control", "POST", '{"action":"stop"}', Origin=origin)
            assert (status, text) == (403, "The console answers only its own page.")
        assert not run.result.done()

    @pytest.mark.parametrize(
        ("body", "status", "reason"),
        [
            ('{"action": "faster"}', 409, 'There is no control "faster"'),
            ('{"action": "\\ud800"}', 409, "There is no control"),
            ('{"action": "comfort", "text": "8"}', 409, "from 1 (worst) to 7"),
            ('{"action": "comfort", "text": 5}', 400, "Send JSON"),
            ('{"action": "veto", "about": 999}', 409, "out of date"),
            ("[]", 400, "Send JSON"),
            ("stop", 400, "Send JSON"),
            ("x" * 40_000, 413, "size"),
        ],
        ids=range(8),
    )
    def test_console_refuses_a_bad_request(self, page, run, body, status, reason):
        page.goto(run.url)
        post = "body => fetch('control', {method: 'POST', body})"
        answer = page.evaluate(f"{post}.then(async r => [r.status, await r.text()])", body)
        assert answer[0] == status
        assert reason in answer[1]

    def test_console_listens_on_loopback_and_serves_only_its_own_files(self, run):
        (child,) = (p for p in multiprocessing.active_children() if p.name == "console")
        sockets = psutil.Process(child.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
        assert "default-src 'none'" in ask(run.url)[2]["Content-Security-Policy"]
        assert ask(f"{run.url}server.py")[0] == 404
        assert ask(f"{run.url}control")[0] == 404


def test_console_refuses_controls_out_of_turn_and_shows_free_use(page, tmp_path):
    labels = [MARKUP, "b", "c", "d"]
    use = UseRequest(copy="b c d " * 20)
    with session_in(tmp_path, search={"blocks": 1}, targets={"labels": labels}, use=use) as run:
        page.goto(run.url)
        expect(page.locator("#current text")).to_have_text(labels)
        expect(page.locator("#evidence span")).to_have_text(labels)
        for button in ("#veto", "#repeat", "#comfort [value='4']"):
            expect(page.locator(button)).to_be_disabled()
            page.eval_on_selector(button, "b => { b.disabled = false; b.click() }")  # a stale page
            expect(page.locator("#refusal")).to_contain_text("Not now.")
        (child,) = (p for p in multiprocessing.active_children() if p.name == "console")
        child.kill()
        expect(page.locator("#status")).to_have_text("No answer from the session")
        expect(page.locator("#eeg-card")).to_have_css("filter", "grayscale(1)")
        page.click("#stop")
        expect(page.locator("#refusal")).to_contain_text("did not answer")
    assert {note.kind for note in run.all(Note)} == {"pause", "stop"}


@pytest.mark.parametrize("fault", ["suspend", "kill"])
def test_console_that_hangs_or_dies_changes_nothing_in_the_session(tmp_path, fault):
    file, controls = StudyFile.load(write_study(tmp_path)), Controls()
    simulate_session(file, tmp_path / "alone", 0, runner.Operator())
    before = set(multiprocessing.active_children())
    with serve(controls) as console:
        (child,) = set(multiprocessing.active_children()) - before
        getattr(psutil.Process(child.pid), fault)()
        simulate_session(file, tmp_path / "watched", 0, runner.Operator(controls, console))
    assert not child.is_alive()
    alone, watched = (load_session(tmp_path / name).all(Block) for name in ("alone", "watched"))
    assert [block.score for block in watched] == [block.score for block in alone]


def test_console_goes_on_past_a_browser_that_stalls_or_closes(page, tmp_path):
    with session_in(tmp_path) as run:
        address = urlsplit(run.url)
        with socket.create_connection((address.hostname, address.port)) as stalled:
            stalled.sendall(f"GET {address.path}state HTTP/1.1\r\nHost: ".encode())
            page.goto(run.url)
            logged(page, "block 1")
            run.pausing = False
            page.click("#resume")
            logged(page, "resume")
            page.close()
            assert run.result.result() is None
    assert load_session(run.folder).finished


def test_console_queue_is_bounded_and_drops_eeg_but_never_the_log():
    console, chunk = Console("", Controls()), Chunk(np.zeros((1000, 64)), np.zeros(1000))
    for _ in range(500):
        console.chunk(chunk)
    console.event(note := Note(kind="note", time_s=0))
    kept, lost, last = console.take().items
    assert kept.samples.size <= link.MAX_QUEUED_VALUES + chunk.samples.size
    assert (lost, last) == (None, note)
    console.chunk(chunk)
    assert len(console.take().items[0].times_s) == 1000


def test_a_late_click_is_about_the_block_that_the_page_showed():
    controls = Controls()
    console = Console("", controls)
    controls.offer(Offer(("comfort", "veto"), 4, {"frequency_hz": 15}))
    seen = console.take().about.serial
    controls.offer(Offer(("comfort", "veto"), 5, {"frequency_hz": 30}))
    console.take()
    console.submit("comfort", "2", seen)
    console.submit("veto", "", seen)
    assert list(iter(controls.take, None)) == [
        ("comfort", "2", 4, None),
        ("veto", "", 4, {"frequency_hz": 15}),
    ]
    controls.offer(Offer())
    console.submit("comfort", "6", seen)
    assert controls.take() == ("comfort", "6", 4, None)
    for action, text, about in (("veto", "", seen), ("comfort", "2", None)):
        with pytest.raises(UserError, match="Not now"):
            console.submit(action, text, about)
