import pytest

from calibration import CalibrationError, Optimizer, ssvep_space


def test_a_veto_covers_its_neighbourhood(people, searched):
    optimizer = searched[0].after(15)
    vetoed = optimizer.recommend()
    optimizer.veto(vetoed)
    near = {"frequency_hz": 0.9, "colour": 20, "size_deg": 0.5, "spacing_deg": 1}
    for block in range(15, 20):
        for point in (optimizer.recommend(), optimizer.ask()):
            assert any(abs(point[name] - vetoed[name]) > gap for name, gap in near.items())
        optimizer.tell(point, people[0].score(point, block))


def test_impossible_constraints_fail_at_once():
    with pytest.raises(CalibrationError, match="Relax a limit"):
        Optimizer(ssvep_space(), constraints=[lambda _: False])
