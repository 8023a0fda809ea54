"""`serve --lab`: who may see what, the page for joining, and the instructor's pages."""

import socket
import time
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bugkata.classroom.lab.handins import deadline_text
from bugkata.classroom.lab.store import Account, new_secret
from bugkata.isolate.worker import Worker
from bugkata.support.terminal import count, plain
from bugkata.web import limits, server
from bugkata.web.lab import duel, grader, marks
from bugkata.web.lab.background import LabQueue
from bugkata.web.lab.lab import LINKS, Lab
from bugkata.web.lab.learner import Duellist, LabLearner
from bugkata.web.lab.overview import overview
from bugkata.web.limits import Denied
from bugkata.web.routes import LearnerRoutes
from bugkata.web.runs import RunQueue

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
    settings.url, settings.host = url or settings.url, host or settings.host
    listener = server.listen(settings.host, (settings.port or None) if port is None else port)
    settings.port = listener.getsockname()[1]
    lab.address = f"{settings.url.rstrip('/')}/" if settings.url else _address(lab)
    lab.store.put_settings(settings)
    lab.follow_course()

    queue = LabQueue(
        new_worker=lambda: Worker(partial(grader.work, lab.sandbox, lab.course.marking_date)),
        turns=jobs,
        slow_runs=limits.SLOW_RUNS_A_CORE * jobs,
        seconds=limits.LAB_RUN_SECONDS,
    )
    markers = [partial(marks.next_task, lab)] * max(jobs // 2, 1)
    queue.task_sources = [*markers, partial(duel.next_task, lab)]
    say(_welcome(lab))
    server.serve(listener, _Site(lab, queue).routes(), queue, host_names=None)


def _address(lab: Lab) -> str:
    host = socket.gethostname() if lab.settings.host in _EVERY_ADDRESS else lab.settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{lab.settings.port}/"


def _welcome(lab: Lab) -> str:
    lines = [
        *map(plain, lab.corrections),
        f"Your page (keep it private): {lab.link(lab.settings.instructor)}",
        f"For the projector, no names: {lab.link(lab.settings.projector)}",
    ]
    if lab.join_code:
        lines.append(f"Learners join at {lab.address} with the code {lab.join_code}")
    else:
        learners = count(len(lab.enrolled), "learner")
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
            Route("/{secret}/new-link", self._replace_link, methods=["POST"]),
            Route("/{secret}/enter-bug", self._enter_bug, methods=["POST"]),
            *self._learner_routes.routes(),
        ]

    def _learner(self, request: Request) -> LabLearner | Duellist:
        """A learner's secret opens their own work, whatever else the request says."""
        lab, shows_marked = self._lab, request.query_params.get("version") == "marked"
        lab.follow_course()
        if account := lab.store.opened_by(request.path_params["secret"]):
            if "duel" in request.query_params:
                return Duellist(lab, account)
            return LabLearner(lab, account, shows_marked=shows_marked)
        return LabLearner(lab, self._chosen(request), True, shows_marked)

    def _chosen(self, request: Request) -> Account:
        """Find the learner whom the instructor asks about."""
        if server.has_secret(request, self._lab.settings.instructor):
            for account in self._lab.store.accounts():
                if str(account.number) == request.query_params.get("learner"):
                    return account
        raise server.unknown_link()

    async def _page(self, request: Request) -> Response:
        lab, names_a_kata = self._lab, "kata" in request.query_params
        if server.has_secret(request, lab.settings.projector):
            template = "lab/projector.html"
        elif server.has_secret(request, lab.settings.instructor) and not names_a_kata:
            template = "lab/instructor.html"
        else:
            return await self._learner_routes.page(request)
        lab.follow_course()
        return server.page(template, lab=lab, overview=overview(lab, time.time()))

    async def _enter_bug(self, request: Request) -> Response:
        duellist = self._learner(request)
        if not isinstance(duellist, Duellist):
            raise server.unknown_link()
        duellist.enter_bug(request.query_params.get("kata", ""))
        return RedirectResponse(f"./?{request.url.query}", 303)

    async def _replace_link(self, request: Request) -> Response:
        self._lab.replace_link(self._chosen(request))
        return RedirectResponse("./", 303)

    async def _join(self, request: Request) -> Response:
        lab = self._lab
        lab.follow_course()
        if not lab.join_code:
            raise server.unknown_link()
        form, status, trouble = {"token": new_secret()}, 200, ""
        if request.method == "POST":
            form |= parse_qsl((await request.body()).decode(errors="replace"))
            try:
                account = lab.join(*(form.get(key, "") for key in ("code", "name", "id", "token")))
                return RedirectResponse(f"./{account.secret}/", 303)
            except Denied as refusal:
                status, trouble = refusal.status, str(refusal)
        deadline = deadline_text(lab.course)
        return server.page("lab/join.html", status, form=form, trouble=trouble, deadline=deadline)
