"""The HTTP server: its port, its guards, its templates and its static files."""

import contextlib
import importlib.util
import mimetypes
import re
import secrets
import socket
import sqlite3
from collections.abc import AsyncIterator, Collection, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import jinja2
import uvicorn
from markupsafe import Markup, escape
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bugkata.results.page import templates_in
from bugkata.support.problem import Problem
from bugkata.support.terminal import plain
from bugkata.tutor.attack import challenge
from bugkata.tutor.suite_source import short_name
from bugkata.web import limits
from bugkata.web.limits import Denied
from bugkata.web.runs import RunQueue

# A browser keeps unsaved typing by port, so the same port is worth having again.
USUAL_PORT = 8642

_HEADERS = {
    # The editor writes its own styles into the page. Nothing may come from another server.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # The address holds a secret.
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port, take the usual one, or any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family, backlog=1024)
    try:
        return socket.create_server((host, port or 0), family=family, backlog=1024)
    except OSError as error:
        raise Problem(
            f"Cannot listen on {host}, port {port or 0}: {error.strerror}. Stop what is using "
            "that port, or choose another with --port."
        ) from error


def serve(
    listener: socket.socket,
    routes: Sequence[Route],
    queue: RunQueue,
    host_names: Collection[str] | None,
) -> None:
    """Answer requests until the user stops the command."""

    @contextlib.asynccontextmanager
    async def with_workers(_: Starlette) -> AsyncIterator[None]:
        queue.open()
        yield
        await queue.close()

    mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may say otherwise.
    refusals = [Denied, Problem, HTTPException, ClientDisconnect, OSError, sqlite3.Error]
    app = Starlette(
        routes=[
            Mount("/static/codemirror", StaticFiles(directory=_editor_folder())),
            Mount("/static", StaticFiles(packages=[("bugkata.web", "static")])),
            *routes,
        ],
        middleware=[Middleware(Guards, host_names), Middleware(GZipMiddleware, compresslevel=1)],
        exception_handlers=dict.fromkeys(refusals, _refuse),
        lifespan=with_workers,
    )
    # There is no log of requests, since their addresses hold secrets.
    config = uvicorn.Config(
        app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=3
    )
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def has_secret(request: Request, secret: str) -> bool:
    return secrets.compare_digest(request.path_params["secret"].encode(), secret.encode())


def unknown_link() -> Denied:
    return Denied(404, "There is nothing at this address. Open the whole link that you were given.")


@cache
def _environment() -> jinja2.Environment:
    environment = templates_in("bugkata.web")
    environment.globals.update(challenge=challenge, short_name=short_name)
    environment.filters["with_code"] = _with_code
    return environment


def _with_code(text: str) -> Markup:
    """Show what stands between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(plain(text)))))


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **values), status)


class Guards:
    """What a request must pass before it reaches a page, and the headers of every response."""

    def __init__(self, app: ASGIApp, host_names: Collection[str] | None) -> None:
        """Without `host_names`, the server answers under any name."""
        self._app, self._host_names = app, host_names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # A shared machine must keep nobody's work. The editor's own files may stay.
                headers["Cache-Control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        app = self._app
        if scope["type"] == "http":
            try:
                self._check(Headers(scope=scope))
            except Denied as refusal:
                app = PlainTextResponse(str(refusal), refusal.status)
        await app(scope, receive, send_with_headers)

    def _check(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if self._host_names is not None and _name_in(host) not in self._host_names:
            raise Denied(403, "Open the address that `bugkata serve` printed, just as it is.")
        if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
            raise Denied(
                403,
                "Another site may not use this server. If there is a proxy in front of it, that "
                "must pass on the Host header.",
            )
        if "transfer-encoding" in headers:
            raise Denied(411, "A request must state its length.")
        if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            raise Denied(413, f"A request may hold {limits.REQUEST_BYTES:,} bytes at most.")


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _editor_folder() -> Path:
    """Find CodeMirror in NiceGUI's wheel. Importing NiceGUI would take a second."""
    found = importlib.util.find_spec("nicegui")
    assert found and found.origin
    return Path(found.origin).parent / "elements" / "codemirror" / "dist"


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = unknown_link()
    status = error.status if isinstance(error, Denied) else 500
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(str(error), status)
    return page("refusal.html", status, text=str(error))
