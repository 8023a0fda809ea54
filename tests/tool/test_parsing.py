"""Properties of all that the tool parses. The root conftest.py seeds them."""

import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from bugkata.kata.bugs import read_bugs
from bugkata.suite.folder import pytest_config
from bugkata.support import files
from bugkata.support.lines import changes
from bugkata.support.problem import Problem
from bugkata.support.terminal import plain

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@given(st.text("ab é€\n"), st.sampled_from(ENCODINGS), st.sampled_from(["\n", "\r\n", "\r"]))
def test_text_survives_any_way_of_saving_it(text, encoding, line_end):
    text = "# " + text.replace("é€", "")  # In Windows-1252 that pair can be valid UTF-8.
    assert files.decode(text.replace("\n", line_end).encode(encoding)) == text


@given(st.binary())
def test_any_bytes_decode(data):
    assert "\r" not in files.decode(data)


@given(st.text())
def test_no_text_can_steer_a_terminal(text):
    assert not {"\x1b", "\r", "\x07", "\x9b"} & set(plain(text + "\x1b[2J\r"))


FIELDS = {"id": '"a"', "rule": '"r"', "origin": '""', "title": '""', "old": '"1"', "new": '"2"'}
FIELDS |= {"hints": '["h"]', "witness": '""', "mend": "[]", "needs": "[]"}
values = st.sampled_from(["1", "true", '"x y"', "[1]", '["x"]', "{}", "[{}]", "[{old = 1}]", "?"])


@given(st.dictionaries(st.sampled_from([*FIELDS, "odd"]), values, max_size=2))
def test_a_bug_file_is_read_or_the_error_names_it(changes):
    lines = [f"{key} = {value}" for key, value in (FIELDS | changes).items()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.toml").write_text("\n".join(["format_version = 1", "[[bug]]", *lines]))
        try:
            assert [bug.source for bug in read_bugs(Path(folder), "x = 1", {"r"})] != ["x = 1"]
        except Problem as problem:
            assert changes and "mine.toml" in str(problem)


words = ["[pytest]", "[tool.pytest]", "\n", "\n", "testpaths", "markers", " = ", "1", '"', "[", "]"]


@given(st.sampled_from(["pytest.ini", "pyproject.toml"]), st.lists(st.sampled_from(words)))
def test_pytest_settings_are_read_or_the_error_names_the_file(name, text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text("".join(text))
        try:
            found = pytest_config(Path(folder))
            assert found is None or found.path.name == name
            assert found or "[tool.pytest]\ntestpaths = 1" not in "".join(text)
        except Problem as problem:
            assert name in str(problem)


@given(*[st.lists(st.sampled_from(["", "a", "b", "c\f"]), min_size=1, max_size=40)] * 2)
def test_the_changes_between_two_sources_turn_one_into_the_other(old, new):
    result = old[:]
    for change in reversed(changes("\n".join(old) + "\n", "\n".join(new) + "\n")):
        result[change.old.start : change.old.stop] = [new[number] for number in change.new]
    assert result == new
