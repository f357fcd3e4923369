import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration import CalibrationError, Choice, Continuous, Normal, Space, ssvep_space
from calibration.coding import KNOTS, Coding, prior_cdf


@given(low=st.floats(-1e6, 1e6), span=st.floats(1e-3, 1e6), mean=st.floats(-50, 50))
def test_any_range_and_prior_give_points_and_a_rising_warp(low, span, mean):
    factor = Continuous("x", low, low + span, Normal(low + mean * span, span / 5))
    coding = Coding(Space((factor,)))
    points = coding.points(coding.random(20, np.random.default_rng(0)))
    assert all(low <= point["x"] <= low + span for point in points)
    assert coding.points(coding.rows(points)) == points
    warp = prior_cdf(factor, KNOTS)
    assert (warp[0], warp[-1]) == (0, 1)
    assert (np.diff(warp) >= 0).all()


def test_covering_widens_only_what_it_must():
    space = ssvep_space().fix("colour", 255).fix("shape", "circle")
    wide = space.covering([{"frequency_hz": 30.0, "colour": 125.0, "shape": "circle"}])
    assert (wide["frequency_hz"].high, wide["colour"].high) == (30, 255)
    assert wide["shape"] == space["shape"]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda s: s.narrow("size_deg", 5, 2), "must rise"),
        (lambda s: s.narrow("size", 2, 5), "no factor 'size'"),
        (lambda s: s.narrow("shape", 0, 1), "no range"),
        (lambda s: s.fix("shape", "star"), "one of square, circle"),
        (lambda s: s.check({"colour": 3}), "give every factor"),
        (lambda _: Normal(1, 0), "sd above 0"),
        (lambda _: Choice("a", ("x", "x")), "different levels"),
        (lambda _: Space(tuple(Continuous(f"x{k}", 0, 1) for k in range(21))), "1 to 20"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(CalibrationError, match=words):
        mistake(ssvep_space())
