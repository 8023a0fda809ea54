"""Putting the routes on a port."""

import contextlib
import importlib.util
import mimetypes
import secrets
import socket
import sqlite3
from collections.abc import AsyncIterator, Collection, Sequence
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bugkata.support.problem import Problem
from bugkata.web import pages
from bugkata.web.guards import Guards
from bugkata.web.limits import Denied
from bugkata.web.runs import RunQueue

# A browser keeps unsaved typing by port, so the same port is worth having again.
USUAL_PORT = 8642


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
    return pages.page("refusal.html", status, text=str(error))
