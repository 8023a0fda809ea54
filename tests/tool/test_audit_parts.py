"""The parts of an audit: its mutants and its staging."""

import sys
from pathlib import Path

import pytest

from bugkata.engine.asserted import disablers
from bugkata.suite import inventory
from bugkata.suite.project import read_project
from bugkata.support.files import write as write_report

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
    staged = read_project([tmp_path / module])
    assert staged.suite.staged.modules[module].name == name
    assert "tests/test_a.py" in staged.suite.staged.files


def test_without_a_suite_the_tests_below_the_working_folder_are_taken(tmp_path, monkeypatch):
    write(tmp_path, {"pytest.ini": "", "one/m.py": "", "one/test_m.py": "", "two/test_m.py": ""})
    monkeypatch.chdir(tmp_path / "one")
    staged = read_project([tmp_path / "one/m.py"]).suite.staged
    assert (staged.config, staged.targets) == ("pytest.ini", ["./one"])


def test_of_two_folders_far_apart_nothing_between_is_copied(tmp_path):
    write(tmp_path, {"a/b/m.py": "x = 1", "c/d/test_m.py": "import m", "e/other.py": ""})
    staged = read_project([tmp_path / "a/b/m.py"], [str(tmp_path / "c/d/test_m.py")]).suite.staged
    assert {name for name in staged.files if name[0] != "."} == {"a/b/m.py", "c/d/test_m.py"}


TEST = "def test_it():\n    assert True\n"
ROLES = {
    "shop/__init__.py": ("from . import t_test\nfrom .test import variant", "product"),
    "shop/t_test.py": ("def test_statistic(a, b): return a - b", "product"),
    "shop/z_test.py": ("def freedom(size): return size - 1", "product"),
    "shop/setup.py": ("RANK = 2", "product"),
    "shop/test/__init__.py": ("def variant(): pass", "product"),
    "shop/testing/client.py": ("import unittest.mock", "product"),
    "shop/build/pages.py": ("", "product"),
    "shop/health.py": ("def test_connection(): assert 1", "product"),
    "shop/cart.py": ("from examples.prices import LIST", "product"),
    "shop/test_cart.py": (TEST, "test"),
    "shop/fakes.py": ("import pytest", "support"),
    "shop/tests/factories.py": ("", "support"),
    "check_tax.py": (TEST, "test"),
    "conftest.py": ("", "support"),
    "testing/fakes.py": ("", "support"),
    "unit_tests/helpers.py": ("", "support"),
    "unit_tests/test_more.py": ("from helpers import Base\nclass TestMore(Base): pass", "test"),
    "examples/prices.py": ("LIST = []", "product"),
    "examples/tour.py": ("", "other"),
    "build/lib/shop/cart.py": ("", "other"),
    ".github/release.py": ("", "other"),
    "setup.py": ("", "other"),
}


def test_a_file_is_a_test_by_what_it_does_and_not_by_its_name():
    files = {name: text.encode() for name, (text, _) in ROLES.items()}
    expected = {name: role for name, (_, role) in ROLES.items()}
    assert inventory.roles(files, ["test_*.py", "*_test.py", "check_*.py"]) == expected


def test_every_file_that_is_neither_audited_nor_a_test_is_listed(tmp_path, monkeypatch):
    names = ["a.py", "made.py", "docs/conf.py", "setup.py", "env/pyvenv.cfg", "env/lib.py"]
    config = {"pytest.ini": "[pytest]\npython_files = check_*.py", "check_a.py": TEST}
    monkeypatch.chdir(write(tmp_path, dict.fromkeys(names, "") | config))
    whole, part = (
        read_project(exclude=["made.py"]),
        read_project([tmp_path / "docs"]),
    )
    assert (list(whole.sources), whole.tests) == (["a.py"], ["check_a.py"])
    assert sorted(whole.excluded) == ["docs/conf.py", "made.py", "setup.py"]
    assert sorted(part.excluded) == ["a.py", "made.py", "setup.py"]


def test_a_deleted_file_is_never_put_back_through_a_link(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"a.py": "", "test_a.py": TEST, "dist/kept.txt": ""}))
    now = read_project()
    earlier = now.with_files({"dist/old/gone.txt": b"", "b.py": b"x = 1\r\n", "a.py": None})
    assert "dist" in now.suite.staged.links
    assert "dist/old/gone.txt" not in earlier.suite.staged.files
    assert earlier.sources == {"b.py": "x = 1\n"}


@pytest.mark.skipif(sys.platform != "linux", reason="Only there is /dev/fd made of links.")
def test_a_report_can_go_to_an_output_that_is_redirected_to_a_file(tmp_path):
    with write(tmp_path, {"log": "Earlier. "}).joinpath("log").open("a") as log:
        write_report(Path(f"/dev/fd/{log.fileno()}"), "The report.")
    assert (tmp_path / "log").read_text() == "Earlier. The report."
