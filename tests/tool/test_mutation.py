"""Mutants: their witnesses, their cache, and the lesson's figures."""

import pytest

from .commands import EXAMPLES, ROOT, report, write


@pytest.mark.slow
def test_the_witnesses_kill_the_survivors_and_the_lesson_is_true(tmp_path):
    result = report("grade", EXAMPLES / "test_full_coverage.py")
    counts, misses = result["mutation"], [bug["miss"] for bug in result["bugs"]]
    assert result["coverage"] == {"line": 100, "branch": 100}
    real = counts["killed"] + counts["survived"]
    lesson = (ROOT / "docs" / "lesson.md").read_text()
    for figure in [
        f"| {result['caught']} of {result['known']} ({result['score']:g}%) |",
        f"| {counts['killed']} of {real} ({counts['score']:g}%) |",
        *(f"| `{miss}` | {misses.count(miss)} |" for miss in set(misses) - {None}),
        f"{counts['equivalent']} more",
        f"were wrong? | {result['asserted_coverage']:g}% |",
    ]:
        assert figure in lesson

    witnesses = {f"test_{n}.py": each["witness"] for n, each in enumerate(result["survivors"])}
    write(tmp_path, witnesses | {"test_old.py": (EXAMPLES / "test_full_coverage.py").read_text()})
    after = report("grade", tmp_path)
    assert {test["status"] for test in after["tests"]} == {"valid"}
    assert after["mutation"]["score"] == 100
    assert after["asserted_coverage"] > result["asserted_coverage"]


@pytest.mark.slow
def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    file_as_folder = write(tmp_path, {"file": ""}) / "file"
    command = ["check", ROOT / "fixed" / "move_counter.py"]
    first = report(*command, XDG_CACHE_HOME=str(tmp_path))
    cached = list((tmp_path / "bugkata").iterdir())
    for file in cached:
        file.write_bytes(file.read_bytes()[:-9] + b"\1" * 9)
    assert cached
    assert report(*command, XDG_CACHE_HOME=str(tmp_path)) == first
    assert report(*command, XDG_CACHE_HOME=str(file_as_folder)) == first
