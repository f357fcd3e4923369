import pytest

from calibration import METHODS, CalibrationError, Optimizer, ssvep_space


def tight(point):
    return 2 * point["size_deg"] + point["spacing_deg"] < 7 and not 13 < point["frequency_hz"] < 20


@pytest.mark.parametrize("method", METHODS)
def test_constraints_hold_for_every_point(search, people, method):
    optimizer = search(people[0], 12, method=method, constraints=[tight], budget=10, two_stage=True)
    assert all(tight(seen.point) for seen in optimizer.history)
    assert all(tight(optimizer.after(blocks).recommend()) for blocks in (0, 1, 6, 12))
    assert tight(optimizer.start())


@pytest.mark.parametrize("method", METHODS)
def test_a_forbidden_block_is_learned_from_but_not_recommended(method):
    optimizer = Optimizer(ssvep_space(), method=method, constraints=[tight])
    optimizer.tell(Optimizer(ssvep_space()).start(), 100)
    assert tight(optimizer.recommend())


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
