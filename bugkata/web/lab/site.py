"""`serve --lab`: who may see what, the page for joining, and the instructor's pages."""

import socket
import time
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bugkata.support.terminal import count
from bugkata.web import limits, server
from bugkata.web.lab import grader
from bugkata.web.lab.learner import LabLearner
from bugkata.web.lab.overview import STUCK_MINUTES, overview
from bugkata.web.lab.setup import LINKS, Lab
from bugkata.web.limits import Denied
from bugkata.web.routes import LearnerRoutes
from bugkata.web.runs import RunQueue
from bugkata.web.workers import RunWorker

_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(
    lab: Lab,
    host: str | None,
    port: int | None,
    url: str | None,
    jobs: int,
    say: Callable[[str], None],
) -> None:
    """A restart listens where the lab did before, so that every link still works."""
    settings = lab.settings
    if url or host or port:
        settings.url = url
    settings.host = host or settings.host
    listener = server.listen(settings.host, (settings.port or None) if port is None else port)
    settings.port = listener.getsockname()[1]
    lab.address = f"{settings.url.rstrip('/')}/" if settings.url else _address(lab)
    lab.store.put_settings(settings)
    lab.write_links()

    queue = RunQueue(
        new_worker=partial(RunWorker, partial(grader.work, lab.sandbox)),
        turns=jobs,
        slow_runs=limits.SLOW_RUNS_A_CORE * jobs,
        seconds=limits.LAB_RUN_SECONDS,
    )
    say(_welcome(lab))
    server.serve(listener, _Site(lab, queue).routes(), queue, host_names=None)


def _address(lab: Lab) -> str:
    host = socket.gethostname() if lab.settings.host in _EVERY_ADDRESS else lab.settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{lab.settings.port}/"


def _welcome(lab: Lab) -> str:
    lines = [
        f"Your page (keep it private): {lab.link(lab.settings.instructor)}",
        f"For the projector, no names: {lab.link(lab.settings.projector)}",
    ]
    if lab.join_code:
        lines.append(f"Learners join at {lab.address} with the code {lab.join_code}")
    else:
        learners = count(len(lab.store.learners()), "learner")
        lines.append(f"The links of {learners} are in {lab.folder / LINKS}")
    if lab.address.startswith(("http://127.", "http://localhost", "http://[::1]")):
        lines.append("Only this machine can reach the lab. To open it to others, give --host.")
    return "\n".join([*lines, "Ctrl-C stops the lab. The same command goes on with it."])


class _Site:
    def __init__(self, lab: Lab, queue: RunQueue) -> None:
        self._lab, self._learner_routes = lab, LearnerRoutes(self._learner, queue)

    def routes(self) -> list[Route]:
        return [
            Route("/", self._join, methods=["GET", "POST"]),
            Route("/{secret}/", self._page),
            *self._learner_routes.routes(),
        ]

    def _learner(self, request: Request) -> LabLearner:
        """A learner's secret opens their own work, whatever else the request says."""
        lab = self._lab
        if learner := lab.store.learner(request.path_params["secret"]):
            return LabLearner(lab, learner)
        if server.has_secret(request, lab.settings.instructor):
            for learner in lab.store.learners():
                if str(learner.number) == request.query_params.get("learner"):
                    return LabLearner(lab, learner, read_only=True)
        raise server.unknown_link()

    async def _page(self, request: Request) -> Response:
        lab = self._lab
        for_projector = server.has_secret(request, lab.settings.projector)
        is_instructor = server.has_secret(request, lab.settings.instructor)
        if not for_projector and not (is_instructor and "kata" not in request.query_params):
            return await self._learner_routes.page(request)
        return server.page(
            "overview.html",
            lab=lab,
            overview=overview(lab, time.time(), for_projector),
            for_projector=for_projector,
            stuck_minutes=STUCK_MINUTES,
        )

    async def _join(self, request: Request) -> Response:
        if not self._lab.join_code:
            raise server.unknown_link()
        if request.method != "POST":
            return server.page("join.html", form={}, trouble="")
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        try:
            learner = self._lab.join(*(form.get(field, "") for field in ("code", "name", "id")))
        except Denied as refusal:
            return server.page("join.html", refusal.status, form=form, trouble=str(refusal))
        return RedirectResponse(f"./{learner.secret}/", 303)
