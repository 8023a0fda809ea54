"""`attack`, played by a simulated learner."""

import shutil
import subprocess
import sys

import pytest

from bugkata.grade.check import bug_in
from bugkata.grade.remote_code import stage_source
from bugkata.grade.rivals import hinted_bug, rivals_of
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.suite.small_tests import cases
from bugkata.tutor.attack import open_attack

from .classes import table, zipped
from .commands import grade, report, run, snapshot, write

FARES = """\
def fare(age, is_member):
    if age < 0:
        raise ValueError("age")
    price = 10
    if age < 12 or age >= 65:
        price = 4
    if is_member:
        price -= 1
    return price
"""
REFERENCE = """
import pytest
from fares import fare

FARES = {"child": (11, 4), "youth": (12, 10), "adult": (64, 10), "senior": (65, 4), "baby": (0, 4)}

def test_a_young_member():
    assert fare(5, True) == 3

@pytest.mark.parametrize(("age", "expected"), FARES.values(), ids=FARES)
def test_fare(age, expected):
    assert fare(age, False) == expected

def test_a_negative_age():
    with pytest.raises(ValueError):
        fare(-1, False)

def test_the_very_old():
    assert fare(100, False) == 4

def test_a_grown_member():
    assert fare(30, True) == 9
"""
BUG = """
[[bug]]
id = "{0}"
rule = "fare"
origin = "{1}"
title = "The bug {0}."
old = "{2}"
new = "{3}"
hints = ["Try it."]
witness = "assert {4}"
"""
BUGS = [
    ("members-pay-more", "inherited", "price -= 1", "price += 1", "fare(5, True) == 3"),
    ("twelve-is-a-child", "slip", "age < 12", "age <= 12", "fare(12, False) == 10"),
    ("the-very-old-pay", "slip", "age >= 65", "65 <= age < 90", "fare(100, False) == 4"),
]
KATA = {
    "kata.toml": """
        format_version = 1
        name = "fares"
        title = "Fares"
        module = "fares"
        [rules]
        fare = "Under 12 and from 65 the fare is 4, and else 10. Members get 1 off."
        """,
    "SPEC.md": "The rule is fare.",
    "skeleton.py": "import fares\n\ndef test_it():\n    assert fares.fare(30, False) == 10\n",
    "fixed.py": FARES,
    "tests/test_fares.py": REFERENCE,
    "bugs/bugs.toml": "format_version = 1\n" + "".join(BUG.format(*bug) for bug in BUGS),
}
OWN_TESTS = "from fares import fare\n\ndef test_member():\n    assert fare(5, True) == 3\n"
COPY = "bugkata-attack/fares.py"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attack")
    write(folder / "kata", KATA)
    run("start", "./kata", "started", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def opened(home):
    """A finished workspace whose attack has begun, and the first report."""
    folder = shutil.copytree(home / "started", home / "opened")
    write(folder, {"fares.py": FARES, "test_fares.py": OWN_TESTS})
    return folder, report("attack", "--jobs=1", cwd=folder)


@pytest.fixture
def workspace(opened, tmp_path):
    return shutil.copytree(opened[0], tmp_path / "workspace")


def attack(workspace, old, new):
    write(workspace, {COPY: FARES.replace(old, new)})
    return report("attack", "--jobs=1", cwd=workspace)


def test_it_opens_with_a_copy_and_a_rival_that_plain_pytest_runs(opened):
    folder, first = opened
    assert (first["verdict"], first["level"], first["levels"]) == ("unchanged", 1, 3)
    assert not first["won"] and first["coverage"]["line"] == 100 > first["coverage"]["branch"]
    assert (folder / first["folder"] / "fares.py").read_text() == FARES
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", first["rival"]]
    assert "2 passed" in subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("old", "new", "verdict", "caught_by"),
    [
        ("return price", "return price +", "broken", []),
        ("price = 4", "price = 5", "caught", ["test_a_young_member"]),
        ("price = 10", "price = 5 + 5", "no-difference", []),
        ("price = 10", "price = 11 if age == 48213 else 10", "no-difference", []),
    ],
    ids=["a syntax error", "a wrong fare", "the same fares", "a magic number"],
)
def test_a_try_that_does_not_escape(workspace, old, new, verdict, caught_by):
    tried = attack(workspace, old, new)
    assert (tried["verdict"], tried["caught_by"], tried["won"]) == (verdict, caught_by, False)


@pytest.mark.slow
def test_a_level_is_won_once_a_valid_test_of_ones_own_catches_the_bug(workspace):
    wrong_test = "def test_wrong():\n    assert fare(12, False) == 7\n"
    misnamed = "def check_twelve():\n    assert fare(12, False) == 10\n"
    write(workspace, {"test_fares.py": OWN_TESTS + wrong_test + misnamed})
    escaped = attack(workspace, "age < 12", "age <= 12")
    assert (escaped["verdict"], escaped["rule"], escaped["won"]) == ("escaped", "fare", False)
    wrong, unrun = escaped["notes"]
    assert "test_wrong does not count" in wrong and "does not run `check_twelve`" in unrun

    write(workspace, {"test_more.py": escaped["witness"]})
    said = " ".join(run("attack", cwd=workspace).stdout.split())
    assert "Level 1 is won. 100% line coverage hid that the rule 'fare'" in said
    assert "+    if age <= 12" in (workspace / "bugkata-attack/bug_1.diff").read_text()
    assert (workspace / COPY).read_text() == (workspace / "fares.py").read_text() == FARES
    following = report("attack", cwd=workspace)
    assert (following["level"], following["won"], following["coverage"]["branch"]) == (
        2,
        False,
        100,
    )


def test_hints_come_on_request_and_stay(workspace, opened):
    assert opened[1]["hints"] == []
    assert "Hint 1 of 3" in run("attack", "--hint", cwd=workspace).stdout
    second = report("attack", "--hint", cwd=workspace)
    assert (len(second["hints"]), second["hints_left"]) == (2, 1)


def test_a_changed_rival_is_kept_but_does_not_count(workspace, opened):
    write(workspace, {opened[1]["rival"]: "# Mine.\n"})
    tried = attack(workspace, "price = 4", "price = 5")
    assert tried["verdict"] == "caught" and "do not count" in tried["notes"][0]
    assert (workspace / opened[1]["rival"]).read_text() == "# Mine.\n"


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ("{", "is damaged"),
        ('{"format_version": 1, "finished_code": {"../other.py": ""}}', "is damaged"),
        ('{"format_version": 2}', "A later bugkata"),
    ],
)
def test_a_state_that_cannot_be_read_is_refused(workspace, state, said):
    before = snapshot(write(workspace, {"bugkata-attack/.attack.json": state}))
    assert said in run("attack", cwd=workspace, status=2).stderr
    assert snapshot(workspace) == before


def test_there_is_no_attack_before_the_finish_or_in_a_handout(home):
    assert "finish the kata first" in run("attack", cwd=home / "started", status=2).stderr
    run("start", "./kata", "handout", "--handout", cwd=home)
    assert "is a handout" in run("attack", cwd=home / "handout", status=2).stderr
    assert not [*home.glob("started/bugkata-attack"), *home.glob("handout/bugkata-attack")]


@pytest.mark.slow
def test_the_attacks_files_count_nowhere(workspace, home, tmp_path):
    write(workspace, {COPY: "raise SystemExit", "bugkata-attack/test_all.py": REFERENCE})
    graded = grade(cwd=workspace)
    assert graded["progress"]["finished"] and (len(graded["tests"]), graded["caught"]) == (1, 1)

    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for command in (["add", "--force", "."], ["commit", "--quiet", "--message=All"]):
        subprocess.run([*git, *command], cwd=workspace, check=True)
    assert report("history", cwd=workspace)["commits"][-1]["light"] == "green"

    files = {
        path.relative_to(workspace).as_posix(): path.read_bytes()
        for path in workspace.rglob("*.py")
    }
    write(tmp_path, {"download/learner.zip": zipped(files)})
    flags = [f"--kata={home / 'kata'}", "--no-mutation", "--no-sandbox", "--weight-defects=1"]
    run("class", "download", "--out=marks", *flags, cwd=tmp_path)
    [row] = table(tmp_path / "marks" / "grades.csv")
    assert (row["bugs_caught"], row["defects_fixed"]) == ("33.3", "1")


@pytest.mark.slow
def test_a_rival_owes_nothing_to_private_bugs_or_tests(home, opened, tmp_path):
    secret = (
        "secret",
        "slip",
        "price = 10",
        "price = 9 if age == 40 else 10",
        "fare(40, False) == 10",
    )
    test = "from fares import fare\n\ndef test_secret():\n    assert fare(40, False) == 10\n"
    write(
        tmp_path,
        {"bugs.toml": "format_version = 1\n" + BUG.format(*secret), "tests/test_secret.py": test},
    )
    (tmp_path / "cache").mkdir()
    with pytest.MonkeyPatch.context() as patch, Pool(1) as pool:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        rivals = rivals_of(pool, manifest.load(str(home / "kata"), tmp_path))
    assert len(rivals) == 3 and "secret" not in repr(rivals)


def test_each_case_of_a_table_becomes_a_test_that_needs_no_fixture():
    suite = b"""
import pytest
ODD = [None, "0"]
both = pytest.mark.parametrize("side", range(2))
pytestmark = pytest.mark.parametrize("value", [-1, *ODD])

@both
def test_it(fares, side, value):
    assert fares.check(side, value)
"""
    texts = [case.text for case in cases({"test_it.py": suite}, ["fares"])]
    assert len(texts) == 6
    assert texts[-1] == "import fares\n\n\ndef test_it():\n    assert fares.check(1, '0')\n"


def test_a_comprehension_in_a_table_does_not_clash_with_a_parameter(home):
    suite = b"""
import pytest
ODD = [age for age in (1, 3)]
EVEN = [age for age in (2, 4)]

@pytest.mark.parametrize("age", ODD)
def test_odd(age): assert age % 2

@pytest.mark.parametrize("age", EVEN)
def test_even(age): assert not age % 2
"""
    odd, even = (case.text for case in cases({"test_it.py": suite}, []))
    text = manifest.load(str(home / "kata")).test_module({"odd": odd, "even": even})
    assert "EVEN" not in odd and "def test_even(age):" in text


@pytest.fixture(scope="module")
def pool():
    with Pool(1) as hosts:
        yield hosts


@pytest.mark.slow
@pytest.mark.parametrize("name", manifest.built_in())
def test_a_learner_who_follows_the_hints_wins_every_level(pool, name, tmp_path):
    kata = manifest.load(name)
    write(tmp_path, kata.given | kata.split(kata.fixed))
    game = open_attack(pool, tmp_path, kata)
    witnesses = {bug.source: bug.witness for bug in kata.bugs}
    for level in range(1, len(game.rivals) + 1):
        bug = hinted_bug(game.rivals, level)
        write(game.folder, kata.split(bug.source))
        witness = (
            witnesses.get(bug.source)
            or bug_in(pool, kata, stage_source(bug.source, kata))["witness"]
        )
        write(tmp_path, {"test_mine.py": kata.test_file("mine", witness)})
        tried = game.play(pool)
        assert (tried.level, tried.verdict, tried.won) == (level, "escaped", True)
        assert tried.coverage["line"] == 100 and tried.rule in kata.rules and tried.witness
