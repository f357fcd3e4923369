"""Accuracy on the public recordings, by the benchmark's protocols."""

import numpy as np
import pytest

from benchmarks.decoder import ours, paced
from benchmarks.decoder.protocols import Row, folds

pytestmark = pytest.mark.usefixtures("data")


@pytest.mark.parametrize(
    "floors",
    [
        {Row("kalunga", 1, 0): 0.80, Row("kalunga", 1, rest=True): 0.75},
        {Row("openvep", 1, 1): 0.55},
        {Row("muse", 1): 0.97},
    ],
)
def test_floors(floors):
    rows = list(floors)
    found = [ours.answers(fold, rows) for fold in folds(rows[0].dataset)]
    for row, floor in floors.items():
        answers = [answer for fold in found for answer in fold[row]]
        accuracy = np.mean([answer.right for answer in answers])
        assert accuracy >= floor
        if not row.rest:
            assert np.mean([a.probability for a in answers]) == pytest.approx(accuracy, abs=0.07)


def test_self_paced_commands():
    first_runs = list(folds("kalunga"))[::4]
    tally = sum((paced.kalunga(fold, None) for fold in first_runs), paced.Tally())
    assert len(tally.right_after_s) >= 0.6 * 24 * len(first_runs)
    assert tally.false <= tally.rest_s / 60
