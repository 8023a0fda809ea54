"""The parts of an audit: its mutants and its staging."""

import pytest

from bugkata.engine.asserted import disablers
from bugkata.suite import project

from .commands import write


def test_a_statement_without_mutants_is_disabled():
    source = (
        'def f(é):\n    "Doc."\n    if é: g(é)\n    for x in é:\n        yield x\n    return é\n'
    )
    changed = [
        e.apply(source).split("\n")[e.line(source) - 1].strip() for e in disablers(source, {6})
    ]
    assert changed == ["if not é: g(é)", "if é: pass", "for x in ():", "yield None"]


@pytest.mark.parametrize(
    ("module", "others", "imports", "name"),
    [
        ("m.py", [], "import m", "m"),
        ("src/m.py", [], "import m", "m"),
        ("app/m.py", [], "from app import m", "app.m"),
        ("src/p/__init__.py", [], "import p", "p"),
        ("src/p/q/m.py", ["src/p/__init__.py", "src/p/q/__init__.py"], "import p", "p.q.m"),
        ("src/ns/p/m.py", ["src/ns/p/__init__.py"], "from ns.p import f", "ns.p.m"),
    ],
)
def test_a_module_is_named_as_its_tests_import_it(tmp_path, module, others, imports, name):
    write(tmp_path, {module: "x = 1", "tests/test_a.py": imports} | dict.fromkeys(others, ""))
    staged = project.stage([tmp_path / module])
    assert staged.suite.staged.modules[module].name == name
    assert "tests/test_a.py" in staged.suite.staged.files


def test_without_a_suite_the_tests_below_the_working_folder_are_taken(tmp_path, monkeypatch):
    write(tmp_path, {"pytest.ini": "", "one/m.py": "", "one/test_m.py": "", "two/test_m.py": ""})
    monkeypatch.chdir(tmp_path / "one")
    staged = project.stage([tmp_path / "one/m.py"]).suite.staged
    assert (staged.config, staged.targets) == ("pytest.ini", ["./one"])


def test_of_two_folders_far_apart_nothing_between_is_copied(tmp_path):
    write(tmp_path, {"a/b/m.py": "x = 1", "c/d/test_m.py": "import m", "e/other.py": ""})
    staged = project.stage([tmp_path / "a/b/m.py"], [str(tmp_path / "c/d/test_m.py")]).suite.staged
    assert {name for name in staged.files if name[0] != "."} == {"a/b/m.py", "c/d/test_m.py"}
