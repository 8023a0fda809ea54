"""A simulated learner, who knows the truth about their code and so can tell a false step.

They take defects in any order, mend some by half, add faults and write wrong tests. Between such
whims they do what the next step says, with the help of its last hint.
"""

from dataclasses import replace
from random import Random
from typing import NamedTuple

import pytest

from bugkata.calls.player import Timer
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.kata.bugs import Replacement, mended
from bugkata.results.progress import progress_data
from bugkata.suite.staging import stage
from bugkata.support.feedback import Feedback
from bugkata.tutor import hints, path, record, workspace
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import assess

from .commands import write


class Half(NamedTuple):
    """A fix that passes a narrow test, and no more."""

    edit: Replacement
    test: str


def before(line, new):
    return Replacement(line, f"{new}\n        {line}")


SYNTAX = Replacement('"""A ', '""A ')
HALVES = {
    "score-unchecked": Half(
        before("return self._stores[player]", "if player == 2:\n            return -1"),
        "assert MancalaBoard().player_score(2) == -1",
    ),
    "setup-unchecked": Half(
        before("self._turn = turn", "if turn == 2:\n            raise ValueError"),
        "with pytest.raises(ValueError):\n    MancalaBoard(2)",
    ),
    "total-side-unchecked": Half(
        before("return self._side_totals[side]", "if side == 2:\n            raise ValueError"),
        "with pytest.raises(ValueError):\n    MoveCounter().total(2)",
    ),
}
HANGS = {
    "mancala": before("self._pits[index] = 0", "while stones == 2:\n            pass"),
    "move-counter": before("self._movers.append(side)", "while side == 1:\n            pass"),
}
FAULTS = {
    "mancala": [
        Replacement("self._pits[facing] + 1", "self._pits[facing] + 2"),
        Replacement("self._pits[index] = 4", "self._pits[index] = 4 - index // 9"),
    ],
    "move-counter": [
        Replacement("self._count = self._total\n", "self._count = min(self._total, 2)\n"),
        Replacement("self._side_counts[side] -= 1", "self._side_counts[side] = 0"),
    ],
}
WRONG = {
    "mancala": "board = MancalaBoard()\nboard.move(1, 0)\nassert board.player_score(1) == 6",
    "move-counter": "counter = MoveCounter()\ncounter.take_back()\nassert counter.count() == -1",
}


class Learner:
    def __init__(self, kata, seed):
        self.kata, self.rng = kata, Random(seed)
        self.open = {bug.id for bug in kata.inherited}
        self.halved, self.faults = set(), []
        self.tests = {"test_nothing.py": kata.test_file("nothing", f"assert {kata.class_name}()")}

    def skip_ahead(self, bugs, left):
        """Do all but a few of some bugs at once, since a large kata would take many minutes."""
        for bug in self.rng.sample(bugs, max(len(bugs) - left, 0)):
            self.open.discard(bug.id)
            self.add(self.kata.test_file(bug.id, bug.witness))

    def source(self):
        source = mended(self.kata.buggy, [d for d in self.kata.inherited if d.id not in self.open])
        for edit in [*(HALVES[name].edit for name in self.halved & self.open), *self.faults]:
            source = edit.apply(source)
        return source

    def outcome(self, file, source=None):
        """Run a test without bugkata's runner."""
        scope = {}
        exec(source or self.source(), scope)
        text = self.tests[file].replace(f"from {self.kata.module} import", "_ =")
        exec(text, scope)
        try:
            with Timer(0.1) as timer:
                next(value for name, value in scope.items() if name.startswith("test_"))()
        except (Exception, pytest.fail.Exception):
            return "red"
        return "hang" if timer.rang else "green"

    def add(self, text):
        assert text not in self.tests.values(), "The hint gives a test that is there already."
        self.tests[f"test_{len(self.tests)}_{self.rng.randrange(10**6)}.py"] = text

    def have_a_whim(self):
        kata, rng = self.kata, self.rng
        whim = rng.choice(["test", "fix", "half", "fault", "fault", "wrong"])
        bug = rng.choice([bug for bug in kata.inherited if bug.id in self.open] or kata.inherited)
        halves = sorted(self.open & HALVES.keys() - self.halved)
        if whim == "test":
            self.add(kata.test_file(f"mine_{rng.randrange(10**6)}", bug.witness))
        elif whim == "fix":
            self.open -= {bug.id}
        elif whim == "half" and halves:
            self.halved.add(name := rng.choice(halves))
            self.add(kata.test_file(name, HALVES[name].test))
        elif whim == "fault":
            fault = rng.choice([*FAULTS[kata.name] * 2, HANGS[kata.name], SYNTAX])
            self.faults += [fault] * (fault not in self.faults)
        elif whim == "wrong":
            self.tests["test_wrong.py"] = kata.test_file("wrong", WRONG[kata.name])

    def judge(self, advice):
        """Check a step against the truth."""
        assert (advice.kind == "repair") == (SYNTAX in self.faults)
        if advice.kind == "repair":
            return
        outcomes = {file: self.outcome(file) for file in self.tests}
        if advice.kind == "hang" or "hang" in outcomes.values():
            assert advice.kind == "hang" and HANGS[self.kata.name] in self.faults
            assert "while" in self.source().split("\n")[advice.suspects[0].line - 1]
            return
        is_wrong = outcomes.pop("test_wrong.py", None)
        assert (advice.kind == "red") == ("red" in outcomes.values())
        if advice.kind == "red":
            assert outcomes[advice.test.partition("::")[0]] == "red"
            return
        assert (advice.kind == "invalid") == bool(is_wrong)
        if advice.kind in ("incomplete", "guard", "hunt"):
            truth = {
                "incomplete": self.halved & self.open or self.faults,
                "guard": len(self.open) < len(self.kata.inherited) or self.faults,
                "hunt": self.open or self.faults,
            }
            assert truth[advice.kind], advice
            self.tests["trial"] = advice.ladder.hints[-1].code
            is_green = self.outcome("trial") == "green"
            assert is_green or self.faults if advice.kind == "guard" else not is_green, advice
            del self.tests["trial"]
        elif advice.kind != "invalid":
            assert not self.open and not self.faults

    def follow(self, advice):
        if advice.kind in ("repair", "hang"):
            self.faults.remove(SYNTAX if advice.kind == "repair" else HANGS[self.kata.name])
        elif advice.kind == "red":
            self.mend_until_green(advice.test.partition("::")[0])
        elif advice.kind == "invalid":
            del self.tests[advice.test.partition("::")[0]]
        else:
            self.add(advice.ladder.hints[-1].code)

    def mend_until_green(self, file):
        """Mend everything, then put back all that the test does not need."""
        was_open, faults, self.open, self.faults = sorted(self.open), self.faults, set(), []
        for name in was_open:
            self.open.add(name)
            if self.outcome(file) != "green":
                self.open.remove(name)
        for fault in faults:
            self.faults.append(fault)
            if self.outcome(file) != "green":
                self.faults.pop()


@pytest.fixture(scope="module")
def pools():
    with Pool(1) as pool, Pool(1, warm=False) as code_pool:
        yield pool, code_pool


def load(name, medal):
    """Each step tries every known bug, and only the medal needs those that the code never had."""
    kata = manifest.load(name)
    return kata if medal else replace(kata, bugs=kata.inherited)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seed", "whims", "medal"),
    [("move-counter", 1, 16, True), ("mancala", 3, 12, False)],
)
def test_the_step_is_never_false_and_following_it_finishes(
    pools, tmp_path, name, seed, whims, medal
):
    kata = load(name, medal)
    learner, main, mutation, steps = Learner(kata, seed), tmp_path / f"{kata.module}.py", False, []
    learner.skip_ahead([bug for bug in kata.inherited if bug.id not in HALVES], left=5)
    assessor = Assessor(kata, *pools)
    for _ in range(300):
        for old in tmp_path.glob("test_*.py"):
            old.unlink()
        write(tmp_path, {**learner.tests, main.name: learner.source()})
        grade, progress = assess(assessor, stage(tmp_path, kata), main, mutation, Feedback.RULES)
        learner.judge(progress.advice)
        steps.append(progress.advice.kind)
        if steps[-1] == "done" and mutation == medal:
            break
        if steps[-1] == "done":
            mutation, whims = True, 0
        elif whims and learner.rng.random() < 0.5:
            whims -= 1
            learner.have_a_whim()
        else:
            learner.follow(progress.advice)
        if steps[-1] == "strengthen" and steps.count("strengthen") == 1:
            missed = [result.bug for result in grade.bugs if not result.caught_by]
            learner.skip_ahead(missed[1:], left=5)
    assert steps[-1] == "done" and len(set(steps)) > 5, steps
    assert all(result.caught_by for result in grade.bugs) and not grade.survivors
    assert progress.standing.correct and progress.ending


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(manifest.built_in().keys() - WRONG.keys()))
def test_doing_what_each_step_says_finishes_the_kata(pools, tmp_path, name):
    """This learner has no whims. They win a medal with scenarios, and one without."""
    medal = name in ("plurals", "greenhouse")
    kata, here = load(name, medal), workspace.Workspace(tmp_path / "kata", name, None)
    workspace.create(here, kata)
    fixed, added, mutation, assessor = [], [], False, Assessor(kata, *pools)
    for _ in range(60):
        suite = stage(here.folder, kata)
        _, progress = assess(assessor, suite, here.main_module(kata), mutation, Feedback.RULES)
        advice, left = progress.advice, [bug for bug in kata.inherited if bug not in fixed]
        assert fixed or progress.standing.remaining == [bug.id for bug in left]
        assert "broke something" not in advice.text
        assert not (progress.ending and left)
        if progress.ending and (not medal or (mutation and advice.kind == "done")):
            break
        if advice.kind == "red":
            found = [result.bug for result in progress.standing.bugs if result.caught_by]
            fixed.append(next((bug for bug in left if bug in found), left[0]))
            write(here.folder, kata.split(mended(kata.buggy, fixed)))
        elif advice.kind == "done":
            mutation = True
        else:
            assert advice.kind in ("hunt", "guard", "strengthen"), advice
            for _ in advice.ladder.hints:
                number = hints.take(advice.ladder, here.folder / record.FILE)
            test = advice.ladder.hints[number - 1].code
            assert test and test not in added, advice
            added.append(test)
            write(here.folder, {f"test_{len(added)}.py": test})
    result = progress_data(progress, Feedback.RULES)
    assert result["finished"] and result["ending"]["full_hints"] > 0
    assert result["ending"]["from_hint"] and (result["ending"]["medal"] or not medal)
    assert [entry.name for entry in path.katas(tmp_path) if entry.done] == [name]
