"""The controls in a terminal and on a pipe."""

import io
import json
import os
import select
import subprocess
import sys

import pytest

from bci_online.cli import running
from bci_online.session.operator import Controls, Offer
from bci_online.views.keys import help_text, listen, obey
from benchmarks.lab import wait_for

ECHO = """
import json, sys, time
from bci_online.cli.output import stderr
from bci_online.session.operator import Controls, Offer
from bci_online.views.keys import listen

controls, taken = Controls(), []
controls.offer(Offer(("veto", "comfort")))
try:
    with listen(controls, stderr.print):
        stderr.print("Ready")
        while not taken or taken[-1][0] != "stop":
            taken += [control[:2] for control in iter(controls.take, None)]
            time.sleep(0.01)
except KeyboardInterrupt:
    taken.append("interrupted")
print(json.dumps(taken))
"""


def taken(controls):
    return [control[:2] for control in iter(controls.take, None)]


@pytest.mark.parametrize(
    ("line", "control"),
    [
        ("pause\n", ("pause", "")),
        ("  Resume \r\n", ("resume", "")),
        ("S", ("stop", "")),
        ("\x1b\n", ("stop", "")),
        ("b", ("repeat", "")),
        ("v", ("veto", "")),
        ("5\n", ("comfort", "5")),
        ("comfort\t2", ("comfort", "2")),
        ("n Stop  blinking, 请", ("note", "Stop  blinking, 请")),
    ],
)
def test_a_line_is_a_control(line, control):
    controls = Controls()
    controls.offer(Offer(("veto", "repeat", "comfort")))
    obey(line, controls, pytest.fail)
    assert taken(controls) == [control]


def test_a_pipe_is_read_line_by_line_and_each_refusal_is_explained(monkeypatch):
    controls, said = Controls(), []
    monkeypatch.setattr(sys, "stdin", io.StringIO("\nfaster\n\x1b[A\nveto\nnote\npause\n?\n"))
    with listen(controls, said.append):
        wait_for(lambda: help_text(controls) in said)
    assert taken(controls) == [("pause", "")]
    assert [text.split()[0] for text in said] == ["There", "There", "Not", "A", "Controls:"]


def test_a_refused_veto_says_why_and_a_line_after_the_end_is_handed_back():
    controls, said = Controls(), []
    controls.offer(Offer(("veto",), 0, {"frequency_hz": 15}, can_veto=lambda _: False))
    obey("v", controls, said.append)
    controls.close()
    obey("n felt dizzy\n", controls, said.append)
    assert "would leave no interface" in said[0]
    assert said[1].endswith("nothing more is logged. Not logged: n felt dizzy")
    assert taken(controls) == []


def test_a_note_for_a_run_that_never_began_is_handed_back(capsys):
    with running.operator(console=False, keys=False) as operator:
        operator.controls.submit("note", "new cap")
    assert capsys.readouterr().err == "Not logged: note new cap\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("key", "ending"), [(b"\x1b", ["stop", ""]), (b"\x03", "interrupted")])
def test_a_terminal_takes_lines_and_acts_on_escape_or_ctrl_c_without_enter(key, ending):
    import termios

    ours, theirs = os.openpty()
    settings, screen = termios.tcgetattr(theirs), bytearray()

    def shows(text):
        if select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return text in screen

    pipes = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    with subprocess.Popen([sys.executable, "-c", ECHO], env=environment, **pipes) as child:
        try:
            wait_for(lambda: shows(b"Ready"))
            os.write(ours, "vx\x7f\rnote gé\x1b[Dr\r6\r\x04b\r".encode())
            wait_for(lambda: shows(b"Not now"))
            os.write(ours, b"half a line" + key)
            wait_for(lambda: shows(b"") and child.poll() is not None)
            assert json.load(child.stdout) == [
                ["veto", ""],
                ["note", "gré"],
                ["comfort", "6"],
                ending,
            ]
            wait_for(lambda: shows(b"Not logged: half a line"))
        finally:
            child.kill()
    assert termios.tcgetattr(theirs) == settings
    os.close(ours)
    os.close(theirs)
