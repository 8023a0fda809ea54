"""The attack on the page. It is played in a workspace's folder, just as in the terminal."""

import difflib
import re
from dataclasses import replace

from bugkata.isolate.pool import MachineProblem, Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.suite.folder import ATTACK_FOLDER
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.tutor import attack
from bugkata.tutor.attack import Attack, Report
from bugkata.tutor.hints import Hint, Ladder
from bugkata.tutor.path import PathKata
from bugkata.tutor.suite_source import failure_place
from bugkata.web import view
from bugkata.web.learner import AttackJob, File, Learner, Rules, no_more_hints, read_file
from bugkata.web.limits import Denied
from bugkata.web.view import Answer, GutterMark, NextStep, View

_RIVAL_IS_LOCKED = "This is the rival. Read it, and look for what it never checks."


class AttackAnswer(Answer):
    game: Attack | None = None
    """After a win, it is at the next level."""
    report: Report | None = None


class Attacker:
    """A learner in an attack. Their code is the attack's copy, and their tests are their own."""

    game = "Attack"

    def __init__(self, learner: Learner, answers: dict[tuple[str, str], AttackAnswer]) -> None:
        """`answers` outlives the request. All else that an attack remembers is in its folder."""
        self._learner, self._answers = learner, answers
        self.key, self.name = f"{learner.key}-attack", learner.name
        self.read_only = learner.read_only

    def path(self) -> list[PathKata]:
        return self._learner.path()

    def deadline(self) -> str:
        return self._learner.deadline()

    def start(self, name: str) -> None:
        """Make the copy of the code correct again."""
        if game := self._game(name):
            game.reset()
            del self._answers[self.key, name]

    def kata(self, name: str) -> Kata:
        return self.job(name, graded=True).kata

    def files(self, name: str) -> list[File]:
        job, game = self.job(name, graded=True), self._game(name)
        folder = job.workspace / ATTACK_FOLDER
        copies = [read_file(folder, file, "code") for file in job.kata.file_names]
        others = [file for file in self._learner.files(name) if file.role != "code"]
        if game:
            others.append(File(game.rival_file.name, "rival", game.rival.text, _RIVAL_IS_LOCKED))
        return [*filter(None, copies), *others]

    def write(self, name: str, file: str, text: str) -> None:
        job = self.job(name, graded=True)
        if file in job.kata.file_names:
            files.write(job.workspace / ATTACK_FOLDER / file, text)
        else:
            self._learner.write(name, file, text)

    def rules(self, name: str) -> Rules:
        self.kata(name)
        return Rules(deadline=self.deadline())

    def job(self, name: str, graded: bool) -> AttackJob:
        if job := self._learner.attack_job(name):
            return job
        raise Denied(403, "This kata's attack is not open to you. Go back to your home page.")

    def attack_job(self, name: str) -> None:
        return None

    def keep(self, name: str, answer: Answer) -> None:
        """If a try could not be made, the level stays as it was."""
        assert isinstance(answer, AttackAnswer)
        if earlier := self.answer(name):
            answer.game = answer.game or earlier.game
        self._answers[self.key, name] = answer

    def answer(self, name: str) -> AttackAnswer | None:
        return self._answers.get((self.key, name))

    def hints(self, name: str) -> list[Hint]:
        game = self._game(name)
        return _ladder(game).hints[: game.state.hints_taken] if game else []

    def take_hint(self, name: str) -> None:
        game = self._game(name)
        if game is None:
            raise no_more_hints()
        game.take_hint()

    def lab_panel(self, name: str) -> None:
        return None

    def _game(self, name: str) -> Attack | None:
        """Give the attack as its folder has it now, since the terminal may have played too."""
        answer = self.answer(name)
        if not (answer and answer.game and attack.has_begun(answer.game.workspace)):
            return None
        game = answer.game
        return replace(game, state=attack.read_state(game.workspace, game.kata))


def play(job: AttackJob, pool: Pool, sandbox: Wrapper | None = None) -> AttackAnswer:
    """Make one try, in a worker."""
    for name, text in job.finished_work.items():
        files.write(job.workspace / name, text)
    game, tried = None, _texts(job)
    try:
        if not (job.finished_work or attack.has_begun(job.workspace)):
            attack.require_finished(pool, job.workspace, job.kata)
        game = attack.open_attack(pool, job.workspace, job.kata)
        tried = _texts(job)
        report = game.play(pool, sandbox)
    except MachineProblem:
        raise
    except Problem as problem:
        return AttackAnswer(view.of_problem(str(problem), tried), game=game)
    if report.level < game.level:  # The win has put the correct code back.
        tried = _texts(job)
    return AttackAnswer(_view(game, report, tried), _ladder(game), game, report)


def _texts(job: AttackJob) -> dict[str, str]:
    """Read the files that a try depends on."""
    copies = [
        read_file(job.workspace / ATTACK_FOLDER, name, "code") for name in job.kata.file_names
    ]
    return job.tests | {file.name: file.text for file in copies if file}


def _view(game: Attack, report: Report, texts: dict[str, str]) -> View:
    rival = game.rival_file.name
    texts = {**texts, rival: game.rival.text}
    if report.level < game.level:
        step = NextStep("unchanged", "Your copy of the code is correct again. Find a new bug.")
    else:
        step = NextStep(report.verdict, report.explanation, example=report.witness or "")
        if report.message:
            message = re.sub(r"^Line (?=\d)", f"{rival}, line ", report.message)
            step.evidence, step.place = [message], failure_place(message, texts)
    marks = {
        name: _changed_lines(finished, texts.get(name, ""))
        for name, finished in game.state.finished_code.items()
    }
    if step.place and step.kind in ("caught", "broken"):
        failure = GutterMark(step.place.line, "red here", "✗", "The run fails here.")
        others = [mark for mark in marks.get(step.place.file, []) if mark.line != failure.line]
        marks[step.place.file] = [*others, failure]
    return View(
        step=step,
        versions=view.versions(texts),
        marks=marks,
        finished=report.won,
    )


def _changed_lines(before: str, after: str) -> list[GutterMark]:
    matcher = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines())
    return [
        GutterMark(index + 1, "differs", "≠", "Your change is here.")
        for kind, _, _, start, end in matcher.get_opcodes()
        if kind != "equal"
        for index in range(start, max(end, start + 1))
    ]


def _ladder(game: Attack) -> Ladder:
    hints = []
    for text in game.hint_ladder():
        sentence, colon, code = text.partition(":\n")
        hints.append(Hint(sentence + colon.strip(), code))
    return Ladder(f"level {game.level}", hints)
