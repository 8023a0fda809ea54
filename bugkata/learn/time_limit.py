"""A pytest plugin that ends a run in which a test or an import hangs, and says where.

Workspaces' Makefiles load it by this name, so the name must stay.
"""

import contextlib
import os
import sys
import threading
import traceback
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from bugkata.support import limits

SECONDS = 2 * limits.TEST_SECONDS


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    with _limited(item):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, object, object]:
    with _limited(collector):
        return (yield)


@contextlib.contextmanager
def _limited(node: pytest.Item | pytest.Collector) -> Iterator[None]:
    timer = threading.Timer(SECONDS, _stop, [node, threading.get_ident()])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _stop(node: pytest.Item | pytest.Collector, thread: int) -> None:
    stack = traceback.extract_stack(sys._current_frames()[thread])
    if any(Path(frame.filename).name == "bdb.py" for frame in stack):  # A debugger is waiting.
        return
    root = node.config.rootpath
    own = [frame for frame in stack if Path(frame.filename).is_relative_to(root)]
    own = [frame for frame in own if "site-packages" not in frame.filename]
    if capture := node.config.pluginmanager.getplugin("capturemanager"):
        capture.suspend_global_capture(in_=False)
    lines = "".join(traceback.format_list(own[-5:]))
    text = (
        f"\n{node.nodeid} was stopped after {SECONDS:g} s, at the last of these lines.\n{lines}"
        "Look for a loop that never ends. `bugkata hint` names the call and the loop.\n"
    )
    os.write(2, text.encode(errors="replace"))
    os._exit(1)
