"""The path: `list`, `next`, stages, and the finish line as the tutorial reaches it."""

import re

import pytest

from bugkata.kata import manifest
from bugkata.support.problem import Problem
from bugkata.tutor import lesson, path, record, workspace

from .commands import ROOT, grade, report, run, write


def test_the_tutorial_reaches_the_finish_line_and_the_next_kata(tmp_path, visit):
    tutorial = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    screens = re.findall(r"```text\n(.*?)```", tutorial, re.S)
    first_test, fix, second_test = re.findall(r"```python\n(.*?)```", tutorial, re.S)[:3]
    assert "cd name-badge-kata" in run("next", cwd=tmp_path).stdout
    here, kata = tmp_path / "name-badge-kata", manifest.load("name-badge")
    tests = (here / "test_name_badge.py").read_text() + first_test
    write(here, {"test_name_badge.py": tests})
    red = run("hint", cwd=here, COLUMNS="80").stdout
    assert screens[0].partition("\n\n")[2] in red
    assert "not finished yet. 0 of 2 bugs" in run("next", cwd=here).stdout
    assert "You have begun name-badge" in run("next", cwd=tmp_path).stdout

    assert fix in kata.fixed
    write(here, {"name_badge.py": kata.fixed, "test_name_badge.py": tests + second_test})
    ending = run("grade", "--no-mutation", "--html=page.html", cwd=here, COLUMNS="80").stdout
    assert ending.startswith("Finished! 2 of 2 bugs fixed, with tests.")
    assert screens[1].partition("\n\n")[2] in ending
    page = visit(here / "page.html", width=380).inner_text("main")
    assert page.index("Finished!") < page.index("Your code") < page.index("optional medal")
    assert not re.search("withheld|defect|inherited|corrected", page, re.IGNORECASE)

    assert "cd ../plurals-kata" in run("next", cwd=here).stdout.replace("\\", "/").replace("'", "")
    listed = report("list", cwd=tmp_path)
    assert [each["name"] for each in listed["katas"] if each["done"]] == ["name-badge"]
    assert listed["next"] == "plurals" and listed["katas"][-1]["name"] == "mancala"
    assert all(each["teaches"] and each["minutes"] for each in listed["katas"])
    assert re.search(r"done +1 name-badge.*\nnext +2 plurals", run("list", cwd=here).stdout)


def test_correct_code_without_tests_is_not_finished(tmp_path):
    run("start", "name-badge", tmp_path)
    write(tmp_path, {"name_badge.py": manifest.load("name-badge").fixed})
    progress = grade(cwd=tmp_path)["progress"]
    assert (progress["correct"], progress["finished"], progress["step"]) == (True, False, "guard")


def finished(folder, marker):
    write(folder, {workspace.MARKER: f"format_version = 1\n{marker}"})
    record.write(folder / record.FILE, record.Record(finished=True))


def test_the_path_goes_on_from_the_furthest_kata_and_never_goes_back(tmp_path):
    names = [each.name for each in path.katas(tmp_path)]
    finished(tmp_path / "any name", f'kata = "{names[2]}"')
    finished(tmp_path / "dealt", 'kata = "mancala"\ndeal = ["a"]')
    finished(tmp_path / "damaged", "kata = ")
    assert path.upcoming(path.katas(tmp_path)).name == names[3]
    finished(tmp_path / "last", 'kata = "mancala"')
    assert path.upcoming(path.katas(tmp_path)) is None
    assert f"bugkata start {names[0]}" in run("next", cwd=tmp_path).stdout
    for name in names:
        finished(tmp_path / name, f'kata = "{name}"')
    assert "finished every kata" in run("next", cwd=tmp_path).stdout


def test_a_kata_that_was_added_to_the_path_does_not_hold_up_someone_who_is_past_it(tmp_path):
    finished(tmp_path / "done", 'kata = "work-log"')
    assert path.upcoming(path.katas(tmp_path)).name == "greenhouse"
    write(tmp_path, {f"begun/{workspace.MARKER}": 'format_version = 1\nkata = "split-bill"'})
    assert path.upcoming(path.katas(tmp_path)).name == "split-bill"


@pytest.mark.parametrize("name", ["move-counter", "five-in-a-row", "mancala"])
def test_a_lesson_has_an_idea_for_each_bug_and_a_stage_for_each_rule(name):
    kata = manifest.load(name)
    taught = lesson.load(kata)
    assert taught.ideas.keys() == {bug.id for bug in kata.bugs}
    staged = [rule for stage in taught.stages for rule in stage.rules]
    assert sorted(staged) == ([] if name == "move-counter" else sorted(kata.rules))


def test_a_mistake_in_a_lesson_is_named(tmp_path, board_kata):
    write(tmp_path, {lesson.FILE: 'format_version = 1\n[[stage]]\ntitle = "a"\nrules = ["sew"]'})
    with pytest.raises(Problem, match="stage 1: the field 'rules' names 'sew'"):
        lesson.load(manifest.Kata(**{**vars(board_kata), "folder": tmp_path}))
