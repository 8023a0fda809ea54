"""`mine`, on generated classes."""

import tomllib

import pytest

from bugkata.classroom.mining import anonymous
from bugkata.kata import manifest

from .commands import grade, run, write

FIXED = """
def price(age):
    if age < 5:
        return 0
    return 4 if age >= 65 else 10
"""
AGES = {0: 0, 4: 0, 5: 10, 30: 10, 64: 10, 65: 4, 90: 4}
KATA = {
    "kata.toml": """
        format_version = 1
        name = "fares"
        title = "Fares"
        module = "fares"
        [rules]
        price = "Under 5 is free, 65 and over pays 4, and others pay 10."
    """,
    "fixed.py": FIXED,
    "SPEC.md": "price",
    "skeleton.py": "",
    "bugs/bugs.toml": """
        format_version = 1
        [[bug]]
        id = "five-is-free"
        rule = "price"
        origin = "inherited"
        title = "Five is free."
        old = "< 5"
        new = "<= 5"
        hints = ["Try the edges."]
        witness = "assert price(5) == 10"
    """,
    "tests/test_fares.py": "from fares import price\n"
    + "".join(f"def test_{a}():\n    assert price({a}) == {p}\n" for a, p in AGES.items()),
}
SIGNED = (
    '"""By learner Quill."""\nAUTHOR = "Quill"\n' + FIXED.replace("age", "quillAge") + "# Quill"
)
PROGRAMS = {
    "quill": SIGNED.replace(">= 65", "> 65"),
    "late1": FIXED.replace(">= 65", ">= 66") + "\n\ndef spare(one, other, third):\n    pass\n",
    "late2": FIXED.replace("4 if age >= 65 else 10", "10 if age <= 65 else (0 + 0 + 0 + 0 + 4)"),
    "rare": FIXED.replace("< 5", "< 4"),
    "known": FIXED.replace("< 5", "< 6"),
    "right": FIXED,
    "unasked": FIXED.replace("< 5", "in range(5)"),
    "stub": "def price(age):\n    pass",
    "broken": "def price(age:",
    "exits": f"{FIXED}\nimport os\nos._exit(0)",
}


@pytest.fixture
def term(tmp_path):
    write(tmp_path / "kata", KATA)
    write(tmp_path / "class", {f"{name}/fares.py": text for name, text in PROGRAMS.items()})
    return tmp_path


def mine(term, *flags, **options):
    done = run("mine", "class", "--out=mined", "--kata=kata", *flags, cwd=term, **options)
    return " ".join((done.stdout + done.stderr).split())


def mined(term):
    paths = sorted((term / "mined").glob("*.toml"))
    return [tomllib.loads(path.read_text(encoding="utf-8"))["bug"][0] for path in paths]


@pytest.mark.slow
def test_a_class_becomes_a_folder_of_bugs(term, sandbox):
    said = mine(term)
    assert [(bug["count"], bug["rule"], bug["witness"]) for bug in mined(term)] == [
        (3, "price", "assert price(65) == 4\n"),
        (1, "price", "assert price(4) == 0\n"),
    ]
    assert "quill" not in str(mined(term)).lower()
    assert "No fault was found in 2: right, unasked" in said
    assert "process: 2 (broken, exits)" in said
    assert "any call catches: 1 (stub)" in said
    assert "five-is-free (1)" in said
    assert "Read it before" in said
    run("verify", "kata", "--bugs=mined", cwd=term)
    write(term, {"a/test_a.py": "from fares import *\ndef test_a():\n    assert price(65) == 4"})
    assert grade("a", "--kata=kata", "--bugs=mined", cwd=term)["caught"] == 1


@pytest.mark.slow
def test_boards_are_mined_by_the_scenarios(tmp_path):
    run("new", tmp_path / "kata")
    fixed = manifest.load(str(tmp_path / "kata")).fixed
    boards = {"a": fixed.replace("= 3", "= 2"), "b": fixed.replace("= 3", "= 1 + 1"), "c": fixed}
    boards["d"] = fixed.replace("== 0", "<= 1")
    write(tmp_path / "class", {f"{name}/turnstile.py": text for name, text in boards.items()})
    assert "rarer faults (--most takes more): 1 (d)" in mine(tmp_path, "--most=1", "--no-sandbox")
    assert [(bug["count"], bug["rule"]) for bug in mined(tmp_path)] == [(2, "pay")]
    run("verify", "kata", "--bugs=mined", cwd=tmp_path)


@pytest.mark.slow
def test_programs_that_share_a_mistake_give_one_bug(tmp_path):
    late, early = (">= 65", "> 65"), ("< 5", "< 4")
    both = FIXED.replace(*late).replace(*early)
    programs = {
        "late": FIXED.replace(*late),
        "later": FIXED.replace(">= 65", ">= 99"),
        "early": FIXED.replace(*early),
        "both1": both,
        "both2": both + "\n\ndef spare():\n    pass\n",
    }
    write(tmp_path / "kata", KATA)
    write(tmp_path / "class", {f"{name}/fares.py": text for name, text in programs.items()})
    mine(tmp_path, "--no-sandbox")
    bugs = mined(tmp_path)
    assert {bug["witness"] for bug in bugs} == {"assert price(65) == 4\n", "assert price(4) == 0\n"}
    assert sum(bug["count"] for bug in bugs) == 5
    assert not any("> 65" in bug["source"] and "< 4" in bug["source"] for bug in bugs)


def test_a_class_for_another_kata_is_refused(term):
    done = run(
        "mine", "class", "--out=m", "--kata=move-counter", "--no-sandbox", cwd=term, status=2
    )
    assert "name it with --kata" in done.stderr
    assert not (term / "m").exists()


def test_a_folder_that_is_in_use_is_left_alone(term):
    write(term, {"mined/notes.txt": "mine"})
    assert "already there" in mine(term, status=2)


def test_a_program_loses_its_names_and_keeps_its_behaviour():
    source = """
# Max Quill, 20417
__author__ = "M. Q."
class QuillHelper:
    '''Written by Max.'''
    def max_of(self, quill_list):
        return max(quill_list)
def top(ages):
    if not ages:
        raise ValueError("Ask Quill, 20417 or mq@example.org")
    return QuillHelper().max_of(quill_list=ages)
if __name__ == "__main__":
    print("Max")
"""
    text = anonymous(source, ["Max Quill", "20417"], "def top(ages): ...", {"top", "ages"})
    assert not any(word in text.lower() for word in ("quill", "20417", "m. q.", "max_of", "@"))
    exec(text, scope := {})
    assert scope["top"]([1, 3, 2]) == 3
