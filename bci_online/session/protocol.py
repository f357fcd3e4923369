"""The closed loop: search, confirm, calibrate. It is the same on every rig."""

import math

from bci_online.session.bench import Bench
from bci_online.session.events import Block, Calibration, Confirmation, Point, Proposal
from bci_online.session.operator import Action
from bci_online.session.watch import flicker_of
from calibration import Estimate
from calibration.confirmation import confirmation_order, confirmed_gain


def conduct(bench: Bench) -> None:
    """A whole session."""
    bench.settle()
    while not (proposal := _agree_on_next(bench)).stop:
        bench.run_block("search", proposal.interface)
    chosen = _confirm(bench, proposal)
    _calibrate(bench, chosen)


def _agree_on_next(bench: Bench) -> Proposal:
    """Propose during the rest, and again whenever the operator vetoes, rates or repeats."""
    study, search = bench.study, bench.search
    while True:
        room = bench.affords(study.protocol.trials + study.closing_trials)
        limit = None if room else "the limit on flicker leaves room only to confirm and calibrate"
        proposal = bench.commit(search.propose(must_stop=limit))
        about_last: tuple[Action, ...] = ("repeat", "comfort") if search.blocks else ()
        last = search.blocks[-1].point if search.blocks else {}
        rested = bench.rest("veto", *about_last).rested
        if rested.repeat:
            bench.rest()
            bench.run_block("search", last)
        elif not rested.veto and rested.comfort is None:
            return proposal


def _confirm(bench: Bench, proposal: Proposal) -> Point:
    """Compare the recommended and the starting interface on blocks that the search never sees."""
    interfaces = {"start": proposal.start, "recommended": proposal.interface}
    pairs = bench.study.protocol.confirmation_pairs * (proposal.start != proposal.interface)
    blocks = []
    for arm in confirmation_order(pairs, bench.seed):
        blocks.append(bench.run_block("confirmation", interfaces[arm], arm=arm))
        bench.rest()
    arms = [[b for b in blocks if b.arm == arm and b.score is not None] for arm in interfaces]
    gain = accuracy_gain = None
    if all(arms):
        gain = confirmed_gain(*([(b.score, b.standard_error) for b in arm] for arm in arms))
        unbounded = confirmed_gain(*([_accuracy(block) for block in arm] for arm in arms))
        accuracy_gain = Estimate(*(min(1.0, max(-1.0, value)) for value in unbounded))
    worse = any(estimate and estimate.high < 0 for estimate in (gain, accuracy_gain))
    chosen = proposal.start if worse else proposal.interface
    return bench.commit(Confirmation(gain=gain, accuracy_gain=accuracy_gain, chosen=chosen)).chosen


def _accuracy(block: Block) -> tuple[float, float]:
    """A block's accuracy, and a standard error that is not zero when every trial was right."""
    accuracy, trials = block.accuracy or 0.0, block.trials_used
    shrunk = (accuracy * trials + 1) / (trials + 2)
    return accuracy, math.sqrt(shrunk * (1 - shrunk) / trials)


def _calibrate(bench: Bench, interface: Point) -> None:
    protocol = bench.study.protocol
    for done in range(0, protocol.calibration_trials, protocol.trials):
        if done:
            bench.rest()
        trials = min(protocol.trials, protocol.calibration_trials - done)
        bench.run_block("calibration", interface, trials=trials)
    flicker = flicker_of(bench.study.scene(interface), bench.display.refresh_hz)
    verdict = bench.analysis.decoder.cross_validate(flicker)
    accuracy = Estimate(verdict.accuracy, verdict.low, verdict.high) if verdict.trials else None
    bench.commit(Calibration(accuracy=accuracy, trials=verdict.trials, go=verdict.go))
