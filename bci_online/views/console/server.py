"""The console's web server. It answers only its own page, on this machine, with the run's token."""

import asyncio
import contextlib
import hmac
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from multiprocessing.connection import Connection
from pathlib import Path

from aiohttp import web
from threadpoolctl import threadpool_limits

from bci_online.views.console.board import Board
from bci_online.views.console.link import HOST, Mode
from bci_online.views.console.trace_board import TraceBoard
from bci_online.views.console.trial_board import TrialBoard

MAX_REQUEST_BYTES = 32_768
_LINGER_S = 0.7  # after the session, so that an open page can fetch how it ended
_STATIC = Path(__file__).with_name("static")
_FILES = {
    "": ("index.html", "text/html"),
    "console.css": ("console.css", "text/css"),
    "console.js": ("console.js", "text/javascript"),
    "charts.js": ("charts.js", "text/javascript"),
    "dom.js": ("dom.js", "text/javascript"),
    "states.js": ("states.js", "text/javascript"),
    "uplot.css": ("uplot/uPlot.min.css", "text/css"),
    "uplot.js": ("uplot/uPlot.iife.min.js", "text/javascript"),
}
_BOARDS = {board.MODE: board for board in (Board, TrialBoard, TraceBoard)}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def run(
    listener: socket.socket, token: str, mode: Mode, feed: Connection, requests: Connection
) -> None:
    """Serve until the session closes ``feed``, or dies."""
    with threadpool_limits(1):
        asyncio.run(_Server(listener, token, mode, requests).serve(feed))


class _Server:
    def __init__(
        self, listener: socket.socket, token: str, mode: Mode, requests: Connection
    ) -> None:
        self._listener, self._token, self._requests = listener, token.encode(), requests
        self._host = f"{HOST}:{listener.getsockname()[1]}"
        self._board, self._asking = _BOARDS[mode](), threading.Lock()
        self._ended, self._watched_s = False, -float("inf")

    async def serve(self, feed: Connection) -> None:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            refusal = self._refusal(request)
            return web.Response(status=403, text=refusal) if refusal else await handler(request)

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        app = web.Application(middlewares=[guard], client_max_size=MAX_REQUEST_BYTES)
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/{token}/state", self._state)
        app.router.add_post("/{token}/control", self._control)
        app.router.add_get("/{token}/{name:[^/]*}", self._file)
        app.router.add_get("/{token}", self._add_slash)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.SockSite(runner, self._listener).start()
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._board.update(await asyncio.to_thread(feed.recv), time.monotonic())
        self._ended = True
        if time.monotonic() - self._watched_s < 2 * _LINGER_S:
            await asyncio.sleep(_LINGER_S)
        await runner.cleanup()

    def _refusal(self, request: web.Request) -> str | None:
        if request.headers.get("Host") != self._host:
            return f"The console answers only at {self._host}."
        if request.headers.get("Origin", f"http://{self._host}") != f"http://{self._host}":
            return "The console answers only its own page."
        given = request.path.removeprefix("/").partition("/")[0].encode(errors="replace")
        if not hmac.compare_digest(given, self._token):
            return "The token is missing or from another run. Open the link in the terminal."
        return None

    async def _add_slash(self, request: web.Request) -> web.Response:
        raise web.HTTPFound(f"{request.path}/")

    async def _file(self, request: web.Request) -> web.Response:
        if request.match_info["name"] not in _FILES:
            raise web.HTTPNotFound
        name, kind = _FILES[request.match_info["name"]]
        return web.Response(body=(_STATIC / name).read_bytes(), content_type=kind, charset="utf-8")

    async def _state(self, request: web.Request) -> web.Response:
        self._watched_s = time.monotonic()
        try:
            page = int(request.query["page"])
        except (KeyError, ValueError):
            page = None
        view = self._board.view(page, self._watched_s)
        return web.json_response(view | {"ended": self._ended})

    async def _control(self, request: web.Request) -> web.Response:
        try:
            body = await request.json()
            action, text, serial = body["action"], body.get("text", ""), body.get("about")
        except (ValueError, LookupError, TypeError, RecursionError):
            action = text = serial = None
        if not (
            isinstance(action, str) and isinstance(text, str) and isinstance(serial, int | None)
        ):
            return web.Response(status=400, text='Send JSON such as {"action": "pause"}.')
        if refusal := await asyncio.to_thread(self._ask, action, text, serial):
            return web.Response(status=409, text=refusal.encode(errors="replace").decode())
        return web.Response(status=204)

    def _ask(self, action: str, text: str, serial: int | None) -> str | None:
        with self._asking, contextlib.suppress(EOFError, OSError):
            if not self._ended:
                self._requests.send((action, text, serial))
                refusal: str | None = self._requests.recv()
                return refusal
        return "The session has ended, so nothing more is logged."
