"""Calling a simple test without pytest's protocol, which costs far more than such a test does.

That is the same as a run by pytest only if nothing is set up around the test, and nobody else
listens to it: it has no fixture and no mark, and the suite has no conftest.py and no plugin.
"""

import importlib
import inspect
import logging
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import pytest

from bugkata.run.messages import StagedSuite

_PARAMETER = "get_direct_param_fixture_func"
"""The fixture by which pytest passes the values of `parametrize` to a test."""


def has_hooks(suite: StagedSuite) -> bool:
    """Tell whether a suite may have code that pytest runs around its tests."""
    with_code = [name for name, data in suite.files.items() if data.strip()]
    return not suite.is_kata or any(name.endswith("conftest.py") for name in with_code)


def direct_calls(
    config: pytest.Config, items: Mapping[str, pytest.Item]
) -> dict[str, Callable[[], None]]:
    """Give a function for each simple test, by its key. It raises whatever the test raises."""
    plugin = config.pluginmanager.get_plugin("logging-plugin")
    options = [config.getoption(name, None) for name in ("pythonwarnings", "log_level")]
    if any([*options, config.getini("filterwarnings"), plugin and config.getini("log_level")]):
        return {}
    handlers = [plugin.caplog_handler, plugin.report_handler] if plugin else []
    return {
        key: partial(_call, item.obj, arguments, handlers)
        for key, item in items.items()
        if type(item) is pytest.Function and (arguments := _arguments(item)) is not None
    }


def _arguments(item: pytest.Function) -> dict[str, Callable[[], object]] | None:
    """Give a function for the value of each parameter, or None if the test is not simple."""
    if inspect.iscoroutinefunction(item.obj) or inspect.isasyncgenfunction(item.obj):
        return None
    if any(mark.name != "parametrize" for mark in item.iter_markers()):
        return None
    if any(_sets_up_a_package(node) for node in item.listchain()):
        return None
    arguments: dict[str, Callable[[], object]] = {}
    for name in item.fixturenames:
        definitions = item._fixtureinfo.name2fixturedefs.get(name)
        fixture = definitions[-1].func if definitions else None
        if getattr(fixture, "__name__", "") == _PARAMETER:
            arguments[name] = partial(item.callspec.getparam, name)
        elif module := getattr(fixture, "supplies", None):
            arguments[name] = partial(importlib.import_module, module)
        else:
            return None
    return {name: arguments[name] for name in item._fixtureinfo.argnames}


def _sets_up_a_package(node: object) -> bool:
    return isinstance(node, pytest.Package) and bool((node.path / "__init__.py").stat().st_size)


def _call(
    test: Callable[..., object],
    arguments: Mapping[str, Callable[[], object]],
    handlers: list[logging.Handler],
) -> None:
    """As under pytest, a test's warning filters end with it, and pytest's handlers get its log."""
    for handler in handlers:
        logging.root.addHandler(handler)
    try:
        with warnings.catch_warnings(record=True):
            test(**{name: value() for name, value in arguments.items()})
    finally:
        for handler in handlers:
            logging.root.removeHandler(handler)
