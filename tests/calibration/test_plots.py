import io

import pytest

from calibration import Choice, Optimizer, Space, ssvep_space
from calibration.plots import plot_convergence, plot_factors, plot_warp


def line(panel, label):
    return next(drawn for drawn in panel.lines if drawn.get_label() == label)


def test_convergence_ends_at_the_estimate_and_survives_a_wild_score(people, searched):
    optimizer = searched[0].after(8)
    optimizer.tell(optimizer.ask(), 1e6)
    (panel,) = plot_convergence(optimizer).axes
    expected = optimizer.predict(optimizer.recommend()).mean
    assert line(panel, "Recommendation").get_ydata()[-1] == pytest.approx(expected)
    assert panel.get_ylim()[1] < 4 * people[0].scale


def test_each_factor_has_a_panel_with_its_recommendation(searched):
    axes = plot_factors(searched[0]).axes
    marked = [line(panel, "Recommended").get_xdata()[0] for panel in axes[:4]]
    assert marked == list(searched[0].recommend().values())[:4]


def test_factor_curves_can_mark_a_recommendation_made_earlier(searched):
    earlier = searched[0].recommend() | {"frequency_hz": 7.7}
    panel = plot_factors(searched[0], recommended=earlier).axes[0]
    assert line(panel, "Recommended").get_xdata()[0] == 7.7


def test_the_warp_is_half_way_at_a_central_prior():
    drawn = line(plot_warp(ssvep_space()).axes[0], "Published warp")
    assert drawn.get_xydata()[32] == pytest.approx([15, 0.5])


def test_users_text_is_not_read_as_mathematics():
    optimizer = Optimizer(Space((Choice(r"$\oops$", (r"$\a$", "b")),)))
    assert "No block" in plot_factors(optimizer).axes[0].texts[0].get_text()
    optimizer.tell(optimizer.ask(), 1)
    picture = io.BytesIO()
    plot_factors(optimizer, r"$\b$").savefig(picture)
    assert picture.getvalue().startswith(b"\x89PNG")
