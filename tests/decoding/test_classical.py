"""Agreement with SSVEPAnalysisToolbox, whose outputs `benchmarks.decoder.agreement` wrote."""

import json
from pathlib import Path

import numpy as np
import pytest

from bci_online.decoding.classical import formulas
from benchmarks.decoder.agreement import FLICKER, RATE_HZ, sample

PUBLISHED = json.loads(Path(__file__).with_name("published.json").read_text(encoding="utf-8"))


def correlations(name, trials, labels, test):
    harmonics = 3 if name == "cca" else 5
    references = formulas.references(FLICKER.frequencies_hz, len(test), RATE_HZ, harmonics)
    bases, means = formulas.orthonormal(references), formulas.class_means(trials, labels)
    if name == "etrca":
        return formulas.etrca(test, means, formulas.trca_filters(trials, labels))
    if name == "tdca":
        return formulas.tdca(test, means, formulas.tdca_filters(trials, labels, bases), bases)
    return formulas.cca(test, bases)


@pytest.mark.parametrize("name", ["cca", "fbcca", "etrca", "tdca"])
def test_correlations_are_the_published_packages(name):
    trials, labels, tests = sample()
    published = np.array(PUBLISHED[name])
    bands = range(published.shape[1])
    ours = [[correlations(name, trials[:, b], labels, test[b]) for b in bands] for test in tests]
    np.testing.assert_allclose(ours, published, atol=1e-4)  # eigenvectors differ in sign
