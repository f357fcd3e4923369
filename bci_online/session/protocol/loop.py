"""The closed loop: search, confirm, calibrate. It goes on from wherever the log stands."""

from bci_online.errors import UserError
from bci_online.session.events import Confirmation, Point, Proposal
from bci_online.session.operator import Action
from bci_online.session.protocol import verdicts
from bci_online.session.protocol.experiment import Experiment
from calibration.confirmation import confirmation_order, mirrored_rounds


def conduct(experiment: Experiment) -> None:
    """A whole session, or the rest of one."""
    course = experiment.course
    known = experiment.opened.known
    if not (course.confirmation or known):
        experiment.search.warm_up()
    experiment.settle()
    if begun := course.unfinished:
        experiment.run_block(
            begun[0].phase, begun[0].interface, arm=begun[0].arm, trials=begun[0].planned
        )
    if known:
        _calibrate(experiment, known.interface)
        return
    if not (course.trials or course.searches) and (trials := experiment.pace.practice_trials):
        experiment.run_block("practice", experiment.search.optimizer.start(), trials=trials)
    if not course.confirmation:
        confirm = _compare_arms if _search_each_arm(experiment) else _confirm
        confirm(experiment, _search(experiment))
    _calibrate(experiment, course.chosen)


def _search_each_arm(experiment: Experiment) -> bool:
    """One after another, from the one that had been reached. Returns whether there are arms."""
    course, order = experiment.course, experiment.opened.arm_order
    reached = max((order.index(arm) for arm in course.searches if arm in order), default=0)
    for arm in order[reached:] if None not in course.searches else ():
        course.turn_to(arm)
        _search(experiment)
    course.turn_to(None)
    return bool(order)


def _search(experiment: Experiment) -> Proposal:
    """Blocks until the search is over. Returns its last word."""
    course = experiment.course
    if course.phase("confirmation") and course.proposals[-1].stop:
        return course.proposals[-1]
    while not (proposal := _agree_on_next(experiment)).stop:
        if not experiment.study.protocol.rest_after_blocks:
            experiment.search.think_ahead(proposal.interface)
        experiment.run_block("search", proposal.interface, arm=course.arm)
    return proposal


def _agree_on_next(experiment: Experiment) -> Proposal:
    """Propose, and in a rest again whenever the operator vetoes, rates or repeats."""
    course, resting = experiment.course, experiment.rest_is_due(experiment.pace.trials)
    while True:
        if not (proposal := course.unanswered) or not experiment.search.may_show(
            proposal.interface
        ):
            proposal = experiment.search.propose(resting=resting, must_stop=_spent(experiment))
            if proposal.interface in course.vetoes:
                raise UserError(
                    "Every interface that the study allows has been vetoed. Start a new session "
                    "with wider ranges."
                )
            experiment.commit(proposal)
        if not (resting or proposal.stop):
            return proposal
        own = any(b.phase == "search" and b.arm == course.arm for b in course.blocks.values())
        about_last: tuple[Action, ...] = ("repeat", "comfort") if own else ()
        resting = experiment.rest("veto", *about_last, vetoable=proposal.interface).rested.cut
        if course.unanswered and not resting:
            return proposal
        resting = True


def _spent(experiment: Experiment) -> str | None:
    """Why there is no room for another block, if there is none."""
    pace, course = experiment.pace, experiment.course
    if pace.arms:
        return "every arm has searched"
    if pace.blocks and len(course.phase("search")) >= pace.blocks:
        return f"the budget of {pace.blocks} block{'s' * (pace.blocks > 1)} is spent"
    if pace.minutes and course.phase("search") and not course.owed:
        needed_s = pace.duration_s(1, course.unrested or 0)
        if experiment.search_s() + needed_s > 60 * pace.minutes + 1e-6:
            return f"the budget of {pace.minutes:g} minutes is spent"
    if not experiment.affords_block():
        return "the limit on flicker leaves room only to confirm and calibrate"
    return None


def _confirm(experiment: Experiment, proposal: Proposal) -> Confirmation:
    """Compare the proposed and the starting interface on blocks that the search never sees."""
    study, course, pairs = experiment.study, experiment.course, experiment.pace.pairs
    interfaces = {"start": proposal.start, "recommended": proposal.interface}
    order = confirmation_order(pairs[-1], experiment.seed)
    while True:
        done, judged = (
            len(course.phase("confirmation")),
            verdicts.confirmation(study, course),
        )
        # Only a whole ABBA run is free of drift, and the same interface twice tells nothing.
        may_end = (done % 4 == 0 and done // 2 in pairs) or proposal.start == proposal.interface
        if done >= len(order) or judged.hopeless or (may_end and judged.sure):
            return experiment.commit(judged.step)
        experiment.run_block("confirmation", interfaces[order[done]], arm=order[done])


def _compare_arms(experiment: Experiment, proposal: Proposal) -> Confirmation:
    """Show the start and each arm's result on the same number of fresh blocks, in mixed order."""
    course, names = experiment.course, ["start", *experiment.opened.arm_order]
    results = {arm: own[-1].interface for arm, own in course.searches.items() if arm}
    interfaces = results | {"start": proposal.start}
    order = mirrored_rounds(len(names), experiment.pace.pairs[-1], experiment.seed)
    while (done := len(course.phase("confirmation"))) < len(order):
        arm = names[order[done]]
        experiment.run_block("confirmation", interfaces.get(arm, proposal.start), arm=arm)
    return experiment.commit(verdicts.confirmation(experiment.study, course).step)


def _calibrate(experiment: Experiment, chosen: Point | None) -> None:
    """Cued trials on the chosen interface, until the decoder's accuracy is known well enough."""
    study, course = experiment.study, experiment.course
    for trials in experiment.pace.calibration_blocks(
        course.planned_trials(course.phase("calibration"))
    ):
        settled = verdicts.calibration(study, course, chosen)[1]
        if chosen is None or (settled and study.protocol.calibration_trials is None):
            break
        experiment.run_block("calibration", chosen, arm=course.chosen_arm, trials=trials)
    experiment.commit(verdicts.calibration(study, course, chosen)[0])
