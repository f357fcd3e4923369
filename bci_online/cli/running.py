"""What the commands that run a session share: the question, the controls and the ending."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError
from bci_online.results.state_summary import summarise_states
from bci_online.results.summary import summarise
from bci_online.session.admission import Prompts
from bci_online.session.events import Block
from bci_online.session.log.folder import LOG, AnySession, Session, load_any_session
from bci_online.session.operator import OF_SSVEP, OF_STATES, Controls, Observer, Observers, Operator
from bci_online.session.state.entries import Presented
from bci_online.views.console import serve
from bci_online.views.state_journal import StateProgress, print_state_result
from bci_online.views.terminal import Progress, print_checks, print_result
from bci_online.views.voice import Voice
from bci_online.views.words import unlogged

_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}


def prompts(answer: str | None, *, console: bool, of_states: bool = False) -> Prompts:
    """The operator at this terminal. ``answer`` is their answer to the screening, if given."""

    def at_risk(question: str) -> bool:
        given = answer
        while given is None or given.strip().lower() not in _ANSWERS:
            if answer is not None:
                raise UserError(f'--photosensitive is "{answer}"; give yes or no.')
            try:
                given = stderr.input(f"{question} (yes/no) ", markup=False)
            except EOFError:
                raise UserError(
                    "No flicker is shown until the photosensitivity question has been answered. "
                    "Answer it in a terminal, or with --photosensitive yes or no."
                ) from None
        return _ANSWERS[given.strip().lower()]

    return Prompts(
        at_risk,
        stderr.print,
        lambda checks: print_checks(stderr, checks),
        lambda: operator(console=console, keys=True, of_states=of_states),
    )


@contextlib.contextmanager
def operator(*, console: bool, keys: bool, of_states: bool = False) -> Iterator[Operator]:
    """Progress in the terminal, with controls there and in the browser console as asked."""
    controls = Controls(OF_STATES if of_states else OF_SSVEP)
    observers: list[Observer] = [(StateProgress if of_states else Progress)(stderr, chatty=keys)]
    with contextlib.ExitStack() as stack:
        stack.callback(_hand_back, controls)
        if console:
            page = stack.enter_context(serve(controls, "trials" if of_states else "ssvep"))
            observers.append(page)
            stderr.print(f"Operator console: {page.url}", style="bold")
        if keys:
            observers.append(stack.enter_context(contextlib.closing(Voice(stderr.print))))
            from bci_online.views.keys import listen

            stack.enter_context(listen(controls, stderr.print))
        yield Operator(controls, Observers(*observers))


def _hand_back(controls: Controls) -> None:
    """Say what was accepted for a run that then failed before it could log anything."""
    controls.close()
    for control in iter(controls.take, None):
        stderr.print(unlogged(f"{control.action} {control.text}"), style="yellow")


def conclude(
    folder: Path,
    run: Callable[[], str | None],
    *,
    as_json: bool,
    how_to_resume: str,
    extra: Callable[[Session], dict[str, Any]] = lambda _: {},
) -> dict[str, Any]:
    """Run a session, write its report and print its result. An unfinished one is an error."""
    size = (folder / LOG).stat().st_size if (folder / LOG).is_file() else 0
    try:
        stopped = run()
    except BaseException:
        if (folder / LOG).is_file() and (folder / LOG).stat().st_size > size:
            with contextlib.suppress(UserError):
                kept = load_any_session(folder)
                if unit := "block" if kept.all(Block) else "trial" if kept.all(Presented) else "":
                    stderr.print(f"Every finished {unit} is kept in {folder}. {how_to_resume}")
        raise
    session = load_any_session(folder)
    if isinstance(session, Session):
        result = summarise(session) | extra(session)
    else:
        result = summarise_states(session)
    result["report"] = report_of(session)
    if as_json:
        print_json(result)
    else:
        if isinstance(session, Session):
            print_result(stdout, session)
        else:
            print_state_result(stdout, session)
        stdout.print(f"Session: {folder}")
        if result["report"]:
            stdout.print(f"Report: {result['report']}")
    if stopped and not session.finished:
        raise UserError(f"{stopped}, so the session is unfinished. {how_to_resume}")
    return result


def report_of(session: AnySession) -> str | None:
    """Where the report went. The session is whole on disk by now, so a failure is only told."""
    try:
        from bci_online.views.report import write_report

        return str(write_report([session]))
    except Exception as error:
        stderr.print(
            f"The session is saved, but its report could not be written: {error}\n"
            f"Try again with: bci-online report {session.folder}",
            style="yellow",
        )
        return None
