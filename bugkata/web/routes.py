"""What a learner's page asks of the server. Each address starts with a secret."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote

import msgspec
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bugkata.support import files
from bugkata.tutor.path import upcoming
from bugkata.web import limits, pages
from bugkata.web.desk import Desk, File
from bugkata.web.limits import Denied
from bugkata.web.runs import RunQueue
from bugkata.web.view import version

T = TypeVar("T")
_WAIT_SECONDS = 1


class _Save(msgspec.Struct):
    name: str
    text: str
    base: str
    """The version that the learner's typing started from."""


class _Ask(msgspec.Struct):
    graded: bool


class DeskRoutes:
    def __init__(self, desk_of: Callable[[Request], Desk], queue: RunQueue) -> None:
        """`desk_of` finds whose desk a request is for, or raises Denied."""
        self._desk_of, self._queue = desk_of, queue

    def routes(self) -> list[Route]:
        return [
            Route("/{secret}/", self.page),
            Route("/{secret}/state", self.state),
            Route("/{secret}/start", self.start, methods=["POST"]),
            Route("/{secret}/save", self.save, methods=["POST"]),
            Route("/{secret}/run", self.run, methods=["POST"]),
            Route("/{secret}/hint", self.hint, methods=["POST"]),
        ]

    async def page(self, request: Request) -> Response:
        desk, name = self._desk_of(request), _kata_name(request)
        if not name:
            stops = desk.path()
            return pages.page("home.html", desk=desk, path=stops, upcoming=upcoming(stops))
        kata = desk.kata(name)
        return pages.page("kata.html", desk=desk, kata=kata, spec=pages.specification(kata))

    async def start(self, request: Request) -> Response:
        desk, name = self._writable(request), _kata_name(request)
        desk.start(name)
        return RedirectResponse(f"./?kata={quote(name)}", 303)

    async def state(self, request: Request) -> Response:
        """Answer 204 if the page has `seen` this state. During a run, wait for news first."""
        desk, name = self._desk_of(request), _kata_name(request)
        seen = request.query_params.get("seen")
        response = self._state(desk, name, seen)
        if response.status_code == 204 and self._queue.place(desk.owner) is not None:
            await self._queue.wait_for_news(desk.owner, _WAIT_SECONDS)
            response = self._state(desk, name, seen)
        return response

    async def save(self, request: Request) -> Response:
        """If the file has changed since the page read it, answer 409 with the file as it is."""
        desk, name = self._writable(request), _kata_name(request)
        save = await _body(request, _Save)
        file = next((file for file in desk.files(name) if file.name == save.name), None)
        if file is None:
            raise Denied(404, "That file is not one of this kata's. Reload the page.")
        if file.locked:
            raise Denied(403, file.locked)
        if (size := len(save.text.encode())) > limits.FILE_BYTES:
            raise Denied(
                413,
                f"{file.name} is not saved: it has {size:,} bytes, and the limit is "
                f"{limits.FILE_BYTES:,}. Make it shorter.",
            )
        if save.text != file.text:
            if save.base != version(file.text):
                return _json(_file_data(file), 409)
            desk.write(name, file.name, save.text)
        return _json({"version": version(save.text)})

    async def run(self, request: Request) -> Response:
        desk, name = self._writable(request), _kata_name(request)
        ask, rules = await _body(request, _Ask), desk.rules(name)
        if ask.graded and rules.graded_runs == 0:
            why = "The deadline has passed" if rules.is_over else "You have no graded runs left"
            raise Denied(403, f"{why}. You can still run your tests on your own code.")
        self._queue.add(desk, name, ask.graded)
        return Response(status_code=202)

    async def hint(self, request: Request) -> Response:
        self._writable(request).take_hint(_kata_name(request))
        return Response(status_code=204)

    def _writable(self, request: Request) -> Desk:
        desk = self._desk_of(request)
        if desk.read_only:
            raise Denied(403, "This is a learner's work. You can only read it.")
        return desk

    def _state(self, desk: Desk, name: str, seen: str | None) -> Response:
        own, answer, rules = desk.files(name), desk.answer(name), desk.rules(name)
        view, hints = answer.view if answer else None, desk.hints(name)
        place, trouble = self._queue.place(desk.owner), self._queue.trouble(desk.owner)
        tag = files.digest(msgspec.json.encode([own, view, hints, rules, place, trouble]))[:16]
        if tag == seen:
            return Response(status_code=204)
        panel = pages.render(
            "panel.html",
            desk=desk,
            kata=desk.kata(name),
            view=view,
            rules=rules,
            trouble=trouble,
            is_running=place is not None,
            hints=hints,
            hint_count=len(answer.ladder.hints) if answer and answer.ladder else 0,
            upcoming=upcoming(desk.path()) if view and view.finished else None,
        )
        return _json(
            {
                "tag": tag,
                "files": [_file_data(file) for file in own],
                "place": place,
                "rules": rules,
                "trouble": trouble,
                "view": view,
                "panel": panel,
            }
        )


def _kata_name(request: Request) -> str:
    return request.query_params.get("kata", "")


def _file_data(file: File) -> dict[str, str]:
    return {**msgspec.structs.asdict(file), "version": version(file.text)}


async def _body(request: Request, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.body(), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Denied(400, f"The request is not what the page sends: {error}.") from error


def _json(data: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(data), status, media_type="application/json")
