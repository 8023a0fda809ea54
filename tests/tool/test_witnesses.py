"""Witnesses as test files, and katas of several modules as they lie in a folder."""

import subprocess
import sys

import pytest

from bugkata.kata import manifest
from bugkata.support.problem import Problem

from .commands import write

KATA = {
    "kata.toml": """
        format_version = 1
        name = "greeter"
        title = "Greeter"
        module = "greet"
        fixed = "fixed"
        data = ["words/hello.txt"]
        [rules]
        shout = "It is in capitals."
    """,
    "fixed/greet.py": "from case import shout\n\ndef greet(name):\n    print(shout(name))\n",
    "fixed/case.py": "def shout(text):\n    return text.upper()\n",
    "solutions/other/case.py": "def shout(text):\n    return str.upper(text)\n",
    "given/words/hello.txt": "hello\n",
    "tests/test_greet.py": "",
    "bugs/bugs.toml": """
        format_version = 1
        [[bug]]
        id = "quiet"
        rule = "shout"
        origin = "inherited"
        title = "It is quiet."
        old = "text.upper()"
        new = "text"
        hints = ["Try small letters."]
    """,
}


@pytest.fixture
def kata(tmp_path):
    return manifest.load(str(write(tmp_path / "kata", KATA)))


def test_a_folder_of_modules_is_one_listing(kata):
    assert kata.file_names == ["greet.py", "case.py"]
    assert kata.split(kata.buggy) == {
        "greet.py": KATA["fixed/greet.py"],
        "case.py": "def shout(text):\n    return text\n",
    }
    assert kata.split(kata.solutions[0])["greet.py"] == KATA["fixed/greet.py"]
    assert "str.upper" in kata.split(kata.solutions[0])["case.py"]
    assert kata.given == {"words/hello.txt": "hello\n"}


FAULTS = {
    "is no file in": {"kata.toml": KATA["kata.toml"].replace("words/hello.txt", "../kata.toml")},
    "is not a module of the kata": {"solutions/other/extra.py": ""},
    "case.py is not valid Python": {"fixed/case.py": "def ("},
    "works on one module": {"scenarios.py": "pass"},
    "has lost case.py": {
        "bugs/bugs.toml": KATA["bugs/bugs.toml"].replace("text.upper()", "= case")
    },
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_folder_is_refused(tmp_path, message):
    with pytest.raises(Problem, match=message):
        manifest.load(str(write(tmp_path, KATA | FAULTS[message])))


WHOLE = """\
import pytest
from case import shout

WORD = {!r}

@pytest.fixture
def word():
    return WORD

class TestIt:
    def test_old_name(self, word):
        assert shout(word) == {!r}
"""


def test_bodies_and_whole_files_make_one_module_that_pytest_runs(kata, tmp_path):
    text = kata.test_module(
        {
            "prints": "greet('a')\nassert capsys.readouterr().out == shout('a\\n')",
            "writes": "assert isinstance(tmp_path, Path)",
            "first": WHOLE.format("a", "A"),
            "same-names": WHOLE.format("b", "B"),
        }
    )
    write(tmp_path / "run", {**kata.split(kata.fixed), "test_all.py": text})
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    said = subprocess.run(command, cwd=tmp_path / "run", capture_output=True, text=True).stdout
    assert "4 passed" in said
    assert "test_same_names PASSED" in said
