"""A short live session, replayed and exported, with no test library: python -m tests.smoke

It is for a system on which the suite is not installed. The window flickers for a few seconds, so
use a virtual screen.
"""

import json
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from bci_online.streams.network import confine_to_this_machine

STUDY = """
[display]
width_cm = 53
distance_cm = 60
gamma = 2.2
refresh_hz = 60
virtual = true
window_px = [212, 120]
[amplifier]
mains_hz = 50
[text]
instructions = "הבט במטרה"
[search]
blocks = 1
method = "random"
[limits]
min_rest_s = 0.5
[protocol]
instructions_s = 0.2
background_s = 3
trials = 2
cue_s = 0.1
baseline_s = 1
flicker_s = 1.5
rest_s = 0.5
max_dropped_frames = 1000
confirmation_pairs = 0
calibration_trials = 0
"""


def main():
    confine_to_this_machine()
    from bci_online.results.export.bundle import write_export
    from bci_online.session.log.folder import load_session
    from bci_online.session.replay import recompute
    from bci_online.simulation.amplifier import amplify
    from bci_online.simulation.person import VirtualPerson

    streaming = (VirtualPerson(1), threading.Event())
    threading.Thread(target=amplify, args=streaming, daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="étude 请 ") as name:
        (study := Path(name, "study.toml")).write_text(STUDY, encoding="utf-8")
        options = "--participant", "P1", "--photosensitive", "no", "--json"
        command = [sys.executable, "-m", "bci_online", "run", study, *options]
        result = json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=400))
        assert result["finished"]
        session = load_session(result["session"])
        assert (session.folder / "report.html").is_file()
        replayed = recompute(session)
        assert replayed.computed
        assert not replayed.differences
        write_export([session], Path(name, "export"))
    print(f"A live session finished, replayed and exported on {sys.platform}.")


if __name__ == "__main__":
    main()
