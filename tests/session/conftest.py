import pytest

from bci_online.session import runner
from bci_online.session.demo import simulate_session
from bci_online.session.folder import load_session
from bci_online.session.study_file import StudyFile
from benchmarks.lab import write_study


@pytest.fixture
def simulate(tmp_path):
    """Run a short study with a virtual participant on a virtual clock, and load the session."""

    def run(name="session", *, seed=0, operator=None, person=None, use=None, short=True, **changes):
        file = StudyFile.load(write_study(tmp_path, short=short, **changes))
        folder = file.data_folder / name
        simulate_session(file, folder, seed, operator or runner.Operator(), person=person, use=use)
        return load_session(folder)

    return run
