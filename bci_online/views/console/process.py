"""Starting and ending the console's process, and the threads that talk to it."""

import contextlib
import multiprocessing
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

from bci_online.errors import UserError
from bci_online.session.operator import Controls
from bci_online.views.console.link import HOST, Console, Mode

_SEND_EVERY_S = 0.2
_CLOSE_S = 2.0


@contextlib.contextmanager
def serve(controls: Controls, mode: Mode = "ssvep") -> Iterator[Console]:
    """Serve the console. The session never waits for it, and goes on if it stalls or dies."""
    context, token = multiprocessing.get_context("spawn"), secrets.token_urlsafe(18)
    their_feed, feed = context.Pipe(duplex=False)
    their_requests, requests = context.Pipe()
    with socket.create_server((HOST, 0)) as listener, their_feed, their_requests:
        console = Console(f"http://{HOST}:{listener.getsockname()[1]}/{token}/", controls)
        arguments = listener, token, mode, their_feed, their_requests
        process = context.Process(target=_run, args=arguments, name="console", daemon=True)
        process.start()
    closing = threading.Event()
    threads = [
        threading.Thread(target=_feed, args=(console, feed, closing), daemon=True),
        threading.Thread(target=_obey, args=(console, requests), daemon=True),
    ]
    for thread in threads:
        thread.start()
    try:
        yield console
    finally:
        controls.close()
        closing.set()
        process.join(_CLOSE_S)
        process.kill()
        process.join()
        for thread in threads:
            thread.join()


def _feed(console: Console, feed: Any, closing: threading.Event) -> None:
    with feed, contextlib.suppress(OSError):
        while not closing.wait(_SEND_EVERY_S):
            feed.send(console.take())
        feed.send(console.take())


def _obey(console: Console, requests: Any) -> None:
    """Answer each request with None, or with why it was refused."""
    with requests, contextlib.suppress(EOFError, OSError):
        while True:
            try:
                console.submit(*requests.recv())
            except UserError as refusal:
                requests.send(str(refusal))
            else:
                requests.send(None)


def _run(
    listener: socket.socket, token: str, mode: Mode, feed: Connection, requests: Connection
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the session, which then ends this
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
    from bci_online.views.console.server import run  # after the priority has dropped

    run(listener, token, mode, feed, requests)
