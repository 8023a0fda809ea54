"""`serve` for one learner. It runs code with their rights, so only they may reach it."""

import secrets
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from starlette.requests import Request

from bugkata.web import limits, server
from bugkata.web.routes import DeskRoutes
from bugkata.web.runs import RunQueue
from bugkata.web.solo import tutor
from bugkata.web.solo.desk import SoloDesk
from bugkata.web.workers import RunWorker

_LOOPBACK = "127.0.0.1"
_WRONG_SECRET = "The address is new at each start. Open the one that `bugkata serve` printed last."


def serve(port: int | None, jobs: int, opened: Callable[[str], None]) -> None:
    """`opened` is told the address, once a browser can ask for it."""
    desk, secret = SoloDesk(), secrets.token_urlsafe(18)

    def desk_of(request: Request) -> SoloDesk:
        if not server.has_secret(request, secret):
            raise limits.Denied(404, _WRONG_SECRET)
        return desk

    queue = RunQueue(
        new_worker=partial(RunWorker, partial(tutor.work, jobs)),
        turns=1,
        slow_runs=0,
        seconds=limits.SOLO_RUN_SECONDS,
    )
    listener = server.listen(_LOOPBACK, port)
    home = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{secret}/"
    opened(f"{home}?kata={quote(desk.current)}" if desk.current else home)
    server.serve(listener, DeskRoutes(desk_of, queue).routes(), queue, [_LOOPBACK, "localhost"])
