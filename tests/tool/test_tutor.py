"""One tutor: the terminal, the page, a lab and a class give the same step for the same files."""

import random
from types import SimpleNamespace

import msgspec
import pytest

from bugkata.calls.scenarios import Scenarios
from bugkata.classroom.marking.marker import next_steps
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.results.progress import progress_data
from bugkata.suite.staging import stage
from bugkata.support.feedback import Feedback
from bugkata.tutor import verdicts
from bugkata.tutor.assess import Assessor
from bugkata.tutor.flaws import Flaw
from bugkata.tutor.progress import assess
from bugkata.tutor.workspace import Workspace
from bugkata.web.lab import grader
from bugkata.web.solo import grader as solo

from .commands import IMPORT, write
from .serving import BADGE_IMPORT, INITIALS_TEST, USERNAME_TEST, WRONG_TEST

RULES = Feedback.RULES
BADGE = manifest.load("name-badge")
TESTS, CODE = "test_name_badge.py", "name_badge.py"
SKELETON = (BADGE.folder / "skeleton.py").read_text(encoding="utf-8")
ONE_TEST = BADGE_IMPORT + INITIALS_TEST
BOTH_TESTS = ONE_TEST + USERNAME_TEST
ONE_FIX = BADGE.buggy.replace("+ last[0]\n", '+ last[0] + "."\n')
HALF_FIX = BADGE.buggy.replace('first[0] + "." + last[0]', '"A.L."')
SHARED_LIST = """
names = []
def test_first():
    names.append("Ada")
def test_second():
    assert initials(names[0], "L") == "A.L."
"""

STATES = {
    "the skeleton": (SKELETON, BADGE.buggy, "hunt", "has a bug that breaks the rule 'initials'"),
    "code that does not load": (ONE_TEST, "def (", "repair", "has a syntax error on line 1"),
    "a red test": (ONE_TEST, BADGE.buggy, "red", "test_initials has found a bug"),
    "a fix that breaks a test": (SKELETON, ONE_FIX.replace('" "', '""'), "red", "began with"),
    "a wrong test": (BADGE_IMPORT + WRONG_TEST, BADGE.buggy, "invalid", "It is a wrong test"),
    "a misnamed test": (
        SKELETON + INITIALS_TEST.replace("test_", "check_"),
        BADGE.buggy,
        "invalid",
        "pytest does not run `check_initials`",
    ),
    "a test that needs another": (BADGE_IMPORT + SHARED_LIST, ONE_FIX, "invalid", "runs alone"),
    "a fix without a test": (SKELETON, ONE_FIX, "guard", "No test of yours shows that bug"),
    "a fix that fits only its test": (ONE_TEST, HALF_FIX, "incomplete", "'initials'"),
    "a new bug": (BOTH_TESTS, BADGE.fixed.replace('", "', '","'), "hunt", "broke something"),
    "finished": (BOTH_TESTS, BADGE.fixed, "strengthen", "For the medal"),
}


@pytest.fixture(scope="module")
def pool():
    with Pool(1) as shared:
        yield shared


def in_a_lab(pool, folder, kata, texts, graded=True, last=None):
    job = grader.LabJob(kata, texts, "rules", graded, last and last.suite, last and last.code)
    *_, answer = grader.answers(job, folder, pool, None)
    return msgspec.json.decode(msgspec.json.encode(answer), type=grader.LabAnswer)


@pytest.mark.slow
@pytest.mark.parametrize(("tests", "code", "kind", "words"), STATES.values(), ids=STATES)
def test_every_reader_gets_the_same_step(pool, tmp_path, tests, code, kind, words):
    texts, home = {TESTS: tests, CODE: code}, tmp_path / "home"
    main, assessor = write(home, texts) / CODE, Assessor(BADGE, pool, pool)
    graded, progress = assess(assessor, stage(home, BADGE), main, False, RULES)
    *_, on_page = solo.answers(
        solo.SoloJob(Workspace(home, BADGE.name, None), BADGE, texts), assessor
    )
    in_lab = in_a_lab(pool, tmp_path / "lab", BADGE, texts)
    in_class = next_steps(assessor, graded, main, assessor.check(main, thorough=True))["rules"][0]

    step = progress.advice
    assert step.kind == kind and words in step.text
    for other in (on_page.view.step, in_lab.view.step, in_class):
        assert (other.kind, other.text) == (step.kind, step.text)
    assert in_lab.view.step.place == on_page.view.step.place == step.place
    assert in_lab.view.headline == on_page.view.headline
    assert in_lab.view.finished == on_page.view.finished == bool(progress.ending)


def test_code_that_prints_its_answer_is_told_to_return_it(pool, tmp_path):
    code = BADGE.fixed.replace('return first[0] + "." + last[0] + "."', 'print("A.L.")')
    step = in_a_lab(pool, tmp_path, BADGE, {TESTS: ONE_TEST, CODE: code}, graded=False).view.step
    assert "must `return` it" in step.evidence[-1]


def test_a_red_test_does_not_hide_that_a_fix_fits_only_its_test(pool, tmp_path):
    kata = manifest.load("plurals")
    code = kata.buggy.replace('"mouse": "mice"', '"mouse": "mice", "dish": "dishes"')
    tests = {"fitted": 'assert plural("dish") == "dishes"', "red": 'assert plural("day") == "days"'}
    write(tmp_path, {"plurals.py": code, "test_a.py": kata.test_module(tests)})
    suite, main = stage(tmp_path, kata), tmp_path / "plurals.py"
    _, progress = assess(Assessor(kata, pool, pool), suite, main, False, RULES)
    found = progress_data(progress, RULES)
    assert found["step"] == "red" and "one fix is incomplete" in found["goal"]["text"]


def test_before_a_graded_run_a_lab_asks_for_a_test_and_then_for_a_grade(pool, tmp_path):
    def step(tests):
        texts = {TESTS: tests, CODE: BADGE.buggy}
        return in_a_lab(pool, tmp_path, BADGE, texts, graded=False).view.step

    assert "Write one that fails" in step(f"{SKELETON}# A comment\n").text
    assert step(SKELETON + WRONG_TEST).kind == "ungraded"
    assert step(ONE_TEST).kind == "failing"


def test_in_a_lab_a_wrong_test_stays_wrong_until_it_changes(pool, tmp_path):
    def run(tests, last=None):
        texts = {TESTS: tests, CODE: BADGE.buggy}
        return in_a_lab(pool, tmp_path, BADGE, texts, graded=not last, last=last)

    tests = BADGE_IMPORT + WRONG_TEST
    graded = run(tests)
    others_edited = f"# A comment\nimport pytest\n{tests}\ndef test_more():\n    assert pytest\n"
    assert [test.state for test in run(others_edited, graded).view.tests] == ["wrong", "passing"]
    assert run(tests.replace('"A.L"', '"A.L."'), graded).view.tests[0].state == "failing"


def test_a_lab_has_stages_and_draws_only_the_learners_own_board(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(Scenarios, "record", None)  # No recorded call is made in this process.
    kata = manifest.load("mancala")
    test = "def test_a():\n b = MancalaBoard()\n b.move(0, 0)\n assert b.player_score(0) == 9\n"
    texts = {"test_mancala.py": IMPORT + test, "mancala.py": kata.buggy}
    view = in_a_lab(pool, tmp_path, kata, texts, graded=False).view
    assert view.stage.startswith("Stage 1 of")
    assert [drawing["label"] for drawing in view.step.drawings] == ["Before", "After, by your code"]


@pytest.mark.parametrize("seed", range(20))
def test_a_labs_verdicts_hold_no_text_of_their_run(seed):
    chance, known = random.Random(seed), [f"{TESTS}::test_a", f"{TESTS}::test_b[1]"]
    pieces = [*known, TESTS, "::", "[", "]", ", line ", "2", "99", "SECRET", "SECRET.py", "\n"]

    def text():
        return "".join(chance.choices(pieces, k=chance.randint(1, 5)))

    ids = [text() for _ in range(30)]
    graded = SimpleNamespace(
        tests=[SimpleNamespace(id=id, status="invalid", reason=text(), wrong=True) for id in ids],
        misreads={name: text() for name in ids},
        tampering=[text()],
        bugs=[
            SimpleNamespace(bug=bug, caught_by=ids, overlooked_by=ids, miss=None)
            for bug in BADGE.bugs
        ],
        mutants=None,
        baseline=SimpleNamespace(tests={}),
    )
    source = SimpleNamespace(texts={TESTS: "\n\n\n"}, version=lambda test: "")
    found = verdicts.of_suite(graded, source, [Flaw("depends", name) for name in ids])
    kept = verdicts.redacted_suite(found, BADGE, known, source)
    checked = SimpleNamespace(remaining=[], message="SECRET", tampering=[text()])
    findings = [dict.fromkeys(["rule", "witness", "message", "symptom"], name) for name in ids]
    code = verdicts.redacted_code(verdicts.of_code(checked, findings), BADGE)
    assert b"SECRET" not in msgspec.json.encode([kept, code])
    assert kept.tests.keys() <= {*known, f"{TESTS}::test_b", verdicts.UNKNOWN_TEST}
    assert all(test.failed_at in (None, (TESTS, 2)) for test in kept.tests.values())
