"""The least that plain runs can cost: one fork for each variant, with no limit and no defence.

Usage: python -m benchmarks.floor SUITE

It collects a Mancala suite once. For each known bug and mutant that changes one function, it forks,
swaps that function in and runs the tests through pytest, up to the first failure.
"""

import marshal
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import reduce
from multiprocessing import get_context
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from bugkata.isolate.pool import Pool
from bugkata.isolate.system import cores
from bugkata.kata import manifest, mutants
from bugkata.source.subject import Subject

MANCALA = manifest.load("mancala")
_SECONDS_FOR_A_HANG = 0.1
_items: list[pytest.Item] = []


def changed_functions() -> list[bytes]:
    with Pool(0) as pool:
        sources = [mutant["source"] for mutant in mutants.load(MANCALA, pool)]
    subject = Subject({"mancala.py": MANCALA.fixed})
    variants = [
        subject.variant(subject.edits_to({"mancala.py": source}))
        for source in [*sources, *(bug.source for bug in MANCALA.bugs)]
    ]
    return [swap.code for variant in variants for swap in variant.swaps]


def fails(compiled: bytes) -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_FOR_A_HANG)
    code: CodeType = marshal.loads(compiled)
    function: Any = reduce(getattr, code.co_qualname.split("."), sys.modules["mancala"])
    getattr(function, "fget", function).__code__ = code
    for item, following in zip(_items, [*_items[1:], None], strict=True):
        if any(report.failed for report in runtestprotocol(item, log=False, nextitem=following)):
            os._exit(1)
    os._exit(0)


class Floor:
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        _items.extend(session.items)
        with ProcessPoolExecutor(cores(), get_context("fork")) as workers:
            verdicts = list(workers.map(fails, changed_functions(), chunksize=8))
        print(f"The suite fails on {sum(verdicts)} of {len(verdicts)} variants.")
        return True


def main(suite: Path) -> None:
    module = sys.modules["mancala"] = ModuleType("mancala")
    exec(compile(MANCALA.fixed, "mancala.py", "exec"), vars(module))
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-qq", "-s", "--tb=no", "--noconftest", "-pno:cacheprovider", "-c", os.devnull]
    pytest.main([str(suite), *options], plugins=[Floor()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
