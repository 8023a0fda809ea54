"""Runs each kata's suite against its buggy module and its corrected one."""

import importlib
import re
import tomllib
from functools import cache
from pathlib import Path
from types import ModuleType

import pytest

from bugkata.run.patches import fix_hypothesis

MODULES = ("mancala", "five_in_a_row", "move_counter")
FAILURE_IS_SHOWN = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--impl",
        choices=["buggy", "fixed", "both"],
        default="both",
        help="the module that the kata suites run against",
    )


def pytest_configure(config: pytest.Config) -> None:
    fix_hypothesis(shrink=lambda: config.stash.get(FAILURE_IS_SHOWN, True))


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Shrinking a failed property is slow, so spare it where nobody will read the example."""
    option = item.config.option
    is_expected = item.get_closest_marker("xfail") and not option.runxfail
    item.config.stash[FAILURE_IS_SHOWN] = option.tbstyle != "no" and not is_expected


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    chosen = metafunc.config.getoption("impl")
    for name in set(MODULES).intersection(metafunc.fixturenames):
        folders = ["buggy", "fixed"] if chosen == "both" else [chosen]
        metafunc.parametrize(name, folders, indirect=True, scope="session")


def _module(request: pytest.FixtureRequest) -> ModuleType:
    return importlib.import_module(f"{request.param}.{request.fixturename}")


mancala, five_in_a_row, move_counter = (
    pytest.fixture(_module, scope="session", name=name) for name in MODULES
)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Mark each case that the buggy module must fail, and name the defect."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if any(parameters.get(name) == "buggy" for name in MODULES):
            case = re.sub(r"\[buggy\]|(?<=\[)buggy-", "", item.name)
            if defect := _defects(item.path.parent).get(case):
                item.add_marker(pytest.mark.xfail(reason=defect, strict=True))


@cache
def _defects(suite: Path) -> dict[str, str]:
    table = tomllib.loads((suite / "expected_failures.toml").read_text(encoding="utf-8"))
    return {case: defect for defect, cases in table.items() for case in cases}
