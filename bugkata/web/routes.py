"""What a learner's page asks of the server. Each address starts with a secret."""

from collections.abc import Callable
from typing import TypeVar

import msgspec
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.tutor.path import upcoming
from bugkata.web import limits, server
from bugkata.web.attack import AttackAnswer, Attacker
from bugkata.web.learner import File, Learner
from bugkata.web.limits import Denied
from bugkata.web.runs import RunQueue
from bugkata.web.view import version, versions

T = TypeVar("T")
_WAIT_SECONDS = 1


class _Save(msgspec.Struct):
    name: str
    text: str
    base: str
    """The version that the learner's typing started from."""


class _Ask(msgspec.Struct):
    graded: bool


class LearnerRoutes:
    def __init__(self, learner_of: Callable[[Request], Learner], queue: RunQueue) -> None:
        """`learner_of` finds whom a request is for, or raises Denied."""
        self._find_learner, self._queue = learner_of, queue
        self._attack_answers: dict[tuple[str, str], AttackAnswer] = {}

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
        learner, name = self._learner_of(request), _kata_name(request)
        if not name:
            stops = learner.path()
            edited = [stop.name for stop in stops if stop.done and _is_edited(learner, stop.name)]
            return server.page(
                "home.html", learner=learner, path=stops, upcoming=upcoming(stops), edited=edited
            )
        kata = learner.kata(name)
        return server.page("kata.html", learner=learner, kata=kata, spec=_specification(kata))

    async def start(self, request: Request) -> Response:
        learner, name = self._writable(request), _kata_name(request)
        learner.start(name)
        return RedirectResponse(f"./?{request.url.query}", 303)

    async def state(self, request: Request) -> Response:
        """Answer 204 if the page has `seen` this state. During a run, wait for news first."""
        learner, name = self._learner_of(request), _kata_name(request)
        seen = request.query_params.get("seen")
        response = self._state(learner, name, seen)
        if response.status_code == 204 and self._queue.place(learner.key, name) is not None:
            await self._queue.wait_for_news(learner.key, _WAIT_SECONDS)
            response = self._state(learner, name, seen)
        return response

    async def save(self, request: Request) -> Response:
        """If the file has changed since the page read it, answer 409 with the file as it is."""
        learner, name = self._writable(request), _kata_name(request)
        save = await _body(request, _Save)
        file = next((file for file in learner.files(name) if file.name == save.name), None)
        if file is None:
            raise Denied(404, "That file is not saved, because it is no longer there.")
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
            learner.write(name, file.name, save.text)
        return _json({"version": version(save.text)})

    async def run(self, request: Request) -> Response:
        learner, name = self._writable(request), _kata_name(request)
        ask, rules = await _body(request, _Ask), learner.rules(name)
        if ask.graded and rules.graded_runs == 0:
            why = "The deadline has passed" if rules.is_over else "You have no graded runs left"
            raise Denied(403, f"{why}. You can still run your tests on your own code.")
        self._queue.add(learner, name, ask.graded)
        return Response(status_code=202)

    async def hint(self, request: Request) -> Response:
        self._writable(request).take_hint(_kata_name(request))
        return Response(status_code=204)

    def _learner_of(self, request: Request) -> Learner:
        learner = self._find_learner(request)
        if "attack" in request.query_params:
            return Attacker(learner, self._attack_answers)
        return learner

    def _writable(self, request: Request) -> Learner:
        learner = self._learner_of(request)
        if learner.read_only:
            raise Denied(403, "This is a learner's work. You can only read it.")
        return learner

    def _state(self, learner: Learner, name: str, seen: str | None) -> Response:
        own, answer, rules = learner.files(name), learner.answer(name), learner.rules(name)
        view, hints = answer.view if answer else None, learner.hints(name)
        place = self._queue.place(learner.key, name)
        trouble = self._queue.trouble(learner.key, name)
        lab = learner.lab_panel(name)
        may_attack = bool(view and view.finished and learner.attack_job(name))
        shown = [own, view, hints, rules, place, trouble, lab, may_attack]
        tag = files.digest(msgspec.json.encode(shown))[:16]
        if tag == seen:
            return Response(status_code=204)
        panel = server.render(
            "attack.html" if isinstance(learner, Attacker) else "panel.html",
            learner=learner,
            kata=learner.kata(name),
            answer=answer,
            view=view,
            may_attack=may_attack,
            rules=rules,
            lab=lab,
            trouble=trouble,
            is_running=place is not None,
            hints=hints,
            hint_count=len(answer.ladder.hints) if answer and answer.ladder else 0,
            upcoming=upcoming(learner.path()) if view and view.finished else None,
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


def _specification(kata: Kata) -> Markup:
    """Turn SPEC.md into HTML. Any HTML in it stays text."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    return Markup(markdown.render(files.read_text(kata.folder / "SPEC.md")))


def _is_edited(learner: Learner, name: str) -> bool:
    """Tell whether a kata that was finished has changed since its last finishing grade."""
    answer = learner.answer(name)
    if answer is None:
        return False
    view = answer.view
    present = versions({file.name: file.text for file in learner.files(name)})
    is_run = view.versions.items() <= present.items()
    return view.from_last_grade or not (view.finished and is_run)


def _file_data(file: File) -> dict[str, str]:
    return {**msgspec.structs.asdict(file), "version": version(file.text)}


async def _body(request: Request, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.body(), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Denied(400, f"The request is not what the page sends: {error}.") from error


def _json(data: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(data), status, media_type="application/json")
