import pytest

from benchmarks.optimiser.people import person
from calibration import Optimizer, ssvep_space


@pytest.fixture(scope="session")
def search():
    """Run an optimiser on a simulated person; ``alter(block, score)`` spoils the scores."""

    def run(someone, blocks=15, *, space=None, alter=lambda block, score: score, **settings):
        optimizer = Optimizer(space or ssvep_space(), **settings)
        for block in range(blocks):
            point = optimizer.ask()
            optimizer.tell(point, alter(block, someone.score(point, block)))
        return optimizer

    return run


@pytest.fixture(scope="session")
def people():
    return [person(seed, "typical") for seed in range(2000, 2024)]


@pytest.fixture(scope="session")
def searched(search, people):
    """A finished default search per person. Tests change only copies of them."""
    return [search(someone, seed=seed) for seed, someone in enumerate(people)]
