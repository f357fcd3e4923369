"""The MOABB example, on two of the same recordings from the folder of public ones."""

import subprocess
import sys

from tests.test_contracts import EXAMPLES

SCRIPT = """
import sys

import mne
from moabb.datasets.base import BaseDataset
from moabb_evaluation import evaluate

class Local(BaseDataset):
    def __init__(self):
        super().__init__([3], 1, {"13": 2, "17": 4, "21": 3}, "Local", [2, 4], "ssvep")

    def data_path(self, subject, *_, **__):
        return [f"{sys.argv[1]}/kalunga/s{subject:02}_run{run}_raw.fif" for run in (1, 2)]

    def _get_single_subject_data(self, subject):
        runs = [mne.io.read_raw(path, preload=True) for path in self.data_path(subject)]
        for raw in runs:
            raw.annotations.rename({f"{hz}Hz": f"{hz}" for hz in (13, 17, 21)})
        return {"0": {f"{number}": raw for number, raw in enumerate(runs)}}

print(evaluate(Local(), hdf5_path=sys.argv[2], random_state=0)["EntropyDropDBN"])
"""


def test_our_decoder_runs_in_a_moabb_evaluation(data, tmp_path, monkeypatch):
    for name in ("_MNE_FAKE_HOME_DIR", "MNE_DATA", "MOABB_RESULTS"):  # MOABB writes settings
        monkeypatch.setenv(name, str(tmp_path))
    command = [sys.executable, "-c", SCRIPT, data, tmp_path]
    done = subprocess.run(command, cwd=EXAMPLES, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) > 0.85
