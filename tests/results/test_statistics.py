import numpy as np
import pytest
from scipy import stats

from bci_online.results.statistics import contrasts, friedman_p, people_needed


def test_a_contrast_is_the_paired_t_test_with_its_effect_size():
    first, second, third = np.random.default_rng(0).normal([[1], [0], [0.2]], 1, (3, 12))
    found = contrasts({"a": first, "b": second, "c": third})
    test = stats.ttest_rel(first, second)
    assert found[0].p == pytest.approx(test.pvalue)
    assert found[0].difference[1:] == pytest.approx(tuple(test.confidence_interval()))
    assert found[0].effect_size.mean == pytest.approx(test.statistic / 12**0.5)
    ranked = sorted(found, key=lambda contrast: contrast.p)
    assert ranked[0].p_holm == pytest.approx(3 * ranked[0].p)
    assert [c.p_holm for c in ranked] == sorted(c.p_holm for c in ranked)


def test_identical_arms_are_told_apart_in_about_one_study_in_twenty():
    scores = np.random.default_rng(1).gamma(6, 1, (400, 3, 8))
    studies = (dict(zip("abc", own / own.mean(axis=0), strict=True)) for own in scores)
    rejected = [min(pair.p_holm for pair in contrasts(study)) < 0.05 for study in studies]
    assert 0.025 < np.mean(rejected) < 0.075


def test_values_without_any_spread_give_no_finding():
    same = {name: [1.0, 1.0, 1.0] for name in "abc"}
    assert {pair.p_holm for pair in contrasts(same)} == {1}
    assert friedman_p(same) is None


@pytest.mark.parametrize(("effect_size", "people"), [(0.5, 34), (0.8, 15), (-0.2, 199), (0, None)])
def test_the_people_needed_are_those_of_cohens_tables(effect_size, people):
    assert people_needed(effect_size) == people
