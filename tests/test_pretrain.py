import subprocess
import sys
from pathlib import Path

import numpy as np

from bci_online.decoding.entropy_drop.decoder import WEIGHTS


def test_pretrain_writes_weights_of_the_shipped_shape(tmp_path):
    command = [sys.executable, "-m", "tools.pretrain", "--out", tmp_path / "w.npz", "--people", "4"]
    subprocess.run(command, cwd=Path(__file__).parent.parent, check=True)
    with np.load(tmp_path / "w.npz") as new, np.load(WEIGHTS) as shipped:
        assert {k: new[k].shape for k in new} == {k: shipped[k].shape for k in shipped}
        assert all(np.isfinite(new[k]).all() for k in new)
