"""What the commands that run a session share: the question, the controls and the ending."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError
from bci_online.results.summary import summarise
from bci_online.session.events import Block
from bci_online.session.live import Prompts
from bci_online.session.log.folder import LOG, Session, load_session
from bci_online.session.operator import Controls, Observer, Observers
from bci_online.session.runner import Operator
from bci_online.views.console import serve
from bci_online.views.terminal import Progress, print_checks, print_result
from bci_online.views.voice import Voice
from bci_online.views.words import unlogged

_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}


def prompts(answer: str | None, *, console: bool) -> Prompts:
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
        lambda: operator(console=console, keys=True),
    )


@contextlib.contextmanager
def operator(*, console: bool, keys: bool) -> Iterator[Operator]:
    """Progress in the terminal, with controls there and in the browser console as asked."""
    controls = Controls()
    observers: list[Observer] = [Progress(stderr, chatty=keys)]
    with contextlib.ExitStack() as stack:
        stack.callback(_hand_back, controls)
        if console:
            observers.append(page := stack.enter_context(serve(controls)))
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
                if load_session(folder).all(Block):
                    stderr.print(f"Every finished block is kept in {folder}. {how_to_resume}")
        raise
    session = load_session(folder)
    result = summarise(session) | extra(session)
    result["report"] = _report(session)
    if as_json:
        print_json(result)
    else:
        print_result(stdout, session)
        stdout.print(f"Session: {folder}")
        if result["report"]:
            stdout.print(f"Report: {result['report']}")
    if stopped and not session.finished:
        raise UserError(f"{stopped}, so the session is unfinished. {how_to_resume}")
    return result


def _report(session: Session) -> str | None:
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
