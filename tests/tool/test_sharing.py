"""The two ways in which runs share work: one process for many, and amendments to a module."""

import marshal
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack

from bugkata.isolate.journal import Attempt, Stop
from bugkata.run import variants
from bugkata.run.amending import Amender
from bugkata.run.loader import ModuleLoader
from bugkata.run.messages import Began, Ended, Outcome, Request, StagedSuite
from bugkata.run.runner import Runner


class SimulatedPool:
    """Its one test fails on the `faulty` modules, and whenever `remembers` says so."""

    def __init__(self, faulty, hanging, remembers):
        self.faulty, self.hanging, self.remembers, self.processes = faulty, hanging, remembers, 0

    def __len__(self):
        return 2

    def serve(self, service, tasks, tick=None):
        self.processes += len(tasks)
        return list(map(self._process, tasks))

    def _process(self, requests):
        events, earlier = [], []
        for request in requests:
            events.append(Began("t::t", "t"))
            if request.code[0] in self.hanging:
                return Attempt(msgpack.encode(events), Stop("time", "hangs"))
            fails = request.code[0] in self.faulty or self.remembers(earlier)
            events += [Outcome("t::t", "t", "failed" if fails else "passed"), Ended(True, False)]
            earlier.append(fails)
        return Attempt(msgpack.encode(events), None)


def statuses(pool):
    requests = [Request(bytes([n]), only=["t::t"], base=b"x", with_others=True) for n in range(12)]
    return [run.tests["t::t"].status for run in Runner(pool, None).run(requests)]


modules = st.sets(st.integers(0, 11))


@given(modules, modules, st.sampled_from([lambda _: False, any, bool]))
def test_a_shared_process_gives_what_separate_ones_would(faulty, hanging, remembers):
    assert statuses(SimulatedPool(faulty, hanging, remembers)) == [
        "stopped" if n in hanging else "failed" if n in faulty else "passed" for n in range(12)
    ]


def test_tests_that_leave_nothing_behind_need_one_process_a_host():
    pool = SimulatedPool({1, 2, 3}, set(), lambda _: False)
    assert statuses(pool).count("failed") == 3 and pool.processes == 2


SOURCE = """\
import re

SIZE = 2
GROWING = [1]
_WIDTH = SIZE + 1
_AREA = _WIDTH * SIZE
_WORD = re.compile("a+")
_FIRST = tuple(GROWING)
_SHOWN = 5
_COUNT = 7
_FILLED = [8]
GROWING.append(2)
_FILLED.append(9)
SHOWN = _SHOWN

def area(scale=_AREA, *, plus=0):
    return scale * _WIDTH + plus

def count():
    global _COUNT
    _COUNT += 1

class Box:
    SIZE = 10

    def size(self, extra: int = 1):
        return extra + len(_WORD.pattern)

    def own(self, size=SIZE + 4):
        return size
"""


def facts(module):
    size = module.Box.size
    return module.area(), module.Box().size(), size.__annotations__, module._AREA, module._WORD


def amendment(edited):
    return Amender(SOURCE, lambda name: name.startswith("_")).amendment(edited)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SIZE + 1", "SIZE + 2"),
        ('"a+"', '"ab+"'),
        ("plus=0", "plus=3"),
        ("extra: int = 1", "extra: str = 2"),
        ("= 1):\n        return extra", "= 1, more: list = []):\n        return len(more) - extra"),
    ],
)
def test_an_amended_module_is_like_one_that_is_loaded_anew(monkeypatch, old, new):
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[:])
    edited = SOURCE.replace(old, new)
    reference, code = (variants.compiled("amended", each) for each in (SOURCE, edited))
    suite = StagedSuite({}, [], [], "", "amended", ["amended.py"], [], [])
    loader = ModuleLoader(suite, Path("suite"), marshal.dumps(reference))
    module, fresh = loader.module(), type(sys)("amended")
    del sys.modules["amended"]
    monkeypatch.setitem(sys.modules, "amended", module)
    exec(code, vars(fresh))
    assert facts(module) != facts(fresh)
    loader.find_functions()
    loader.swap(variants.amended(reference, code, amendment(edited)).code)
    assert facts(module) == facts(fresh)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SIZE = 2", "SIZE = 3"),
        ("SIZE = 10", "SIZE = 11"),
        ("tuple(GROWING)", "tuple(GROWING) * 2"),
        ("_SHOWN = 5", "_SHOWN = 6"),
        ("_COUNT = 7", "_COUNT = 8"),
        ("[8]", "[7]"),
        ("SIZE + 4", "SIZE + 5"),
        ("SIZE + 1", "_SHOWN"),
        ("plus=0", "plus=lambda: 0"),
        ("def count", "@print\ndef count"),
        ("import re", "import os as re"),
        ("import re", "import re; import os"),
        ("import re", "import"),
    ],
)
def test_whatever_the_import_could_have_seen_gets_no_amendment(old, new):
    assert amendment(SOURCE.replace(old, new)) is None
