"""Every change that the runner makes to Python or to another library, each with its reason."""

import datetime
import functools
import gc
import inspect
import os
import random
import signal
import sys
import threading
import time
import unittest
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import _pytest.assertion.rewrite
import _pytest.config.argparsing
import _pytest.fixtures
import _pytest.reports
import pytest

from bugkata.support import limits

if TYPE_CHECKING:
    from bugkata.run.senses import Senses

_CLOCKS = {
    time: "time monotonic perf_counter process_time thread_time clock_gettime time_ns monotonic_ns "
    "perf_counter_ns process_time_ns thread_time_ns clock_gettime_ns localtime gmtime ctime "
    "asctime strftime",
    os: "times getpid getppid getloadavg getrandom",
    signal: "alarm setitimer",
}


def before(holder: object, name: str, action: Callable[[], None]) -> None:
    """Have a function or method call `action` first."""
    plain = getattr(holder, name, None)
    if plain is None:
        return

    @functools.wraps(plain)
    def call(*args: Any, **keywords: Any) -> Any:
        action()
        return plain(*args, **keywords)

    setattr(holder, name, call)


def _after_import(name: str, action: Callable[[], None]) -> None:
    """Call `action` once a module is there, without paying for its import until then."""

    def run(execute: Callable[[Any], None], module: object) -> None:
        execute(module)
        action()

    class Finder:
        def find_spec(self, wanted: str, path: Any, *_: object) -> ModuleSpec | None:
            spec = PathFinder.find_spec(wanted, path) if wanted == name else None
            if spec and spec.loader:
                vars(spec.loader)["exec_module"] = functools.partial(run, spec.loader.exec_module)
            return spec

    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, Finder())


def watch(senses: "Senses") -> None:
    """Tell the senses of what raises no audit event: clocks, sleep, threads, children and mocks."""
    for module, names in _CLOCKS.items():
        for name in names.split():
            before(module, name, senses.notice_clock)
    vars(time)["sleep"] = senses.sleep
    before(threading.Thread, "start", senses.notice_thread)
    before(sys.modules.get("_posixsubprocess"), "fork_exec", senses.notice_child)
    _watch_datetime(senses)

    def patched() -> None:
        senses.on_gap("it uses a mock or a patch")

    def watch_mocks() -> None:
        for patcher in ("_patch", "_patch_dict"):
            before(getattr(sys.modules["unittest.mock"], patcher), "__enter__", patched)

    _after_import("unittest.mock", watch_mocks)
    for name in ("setattr", "setitem", "delattr", "delitem"):
        before(pytest.MonkeyPatch, name, lambda: patched() if senses.is_suite(2) else None)
    before(
        pytest.PytestPluginManager,
        "get_plugins",
        lambda: senses.notice_tampering("lists pytest's plugins") if senses.is_suite(2) else None,
    )


def _watch_datetime(senses: "Senses") -> None:
    """datetime is written in C, so its methods can be replaced only through its own dict."""
    [methods] = gc.get_referents(vars(datetime.datetime))

    def watched(plain: Any) -> Any:
        def call(kind: type, *args: Any, **keywords: Any) -> Any:
            senses.notice_clock()
            return plain(kind, *args, **keywords)

        return classmethod(call)

    methods.update({name: watched(methods[name]) for name in ("now", "utcnow")})
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


class Dice:
    """Seeds all chance, so that every run and every module sees the same draws."""

    def __init__(self, senses: "Senses") -> None:
        self._senses, self._entropy = senses, random.Random(0)
        self._state: object = None
        self._seeds_itself = False
        shared, plain_seed = vars(random)["_inst"], random.Random.seed
        self._seed = functools.partial(plain_seed, shared)

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            if a is None:
                senses.notice("chance")
            elif generator is shared and senses.is_suite(1):
                self._seeds_itself = True
            plain_seed(generator, self._entropy.getrandbits(64) if a is None else a, version)

        def urandom(size: int) -> bytes:
            senses.notice("chance")
            return self._entropy.randbytes(size)

        random.Random.seed = seed  # type: ignore[method-assign,assignment]
        vars(random).update(seed=seed.__get__(shared), _urandom=urandom)
        vars(os).update(urandom=urandom)

    def begin(self, name: str) -> None:
        """Seed by name, so that a test's draws do not depend on how the tests before it went."""
        self._entropy.seed(f"entropy {name}")
        if not self._seeds_itself:
            self._seed(name)
        self._state = random.getstate()

    def end(self) -> None:
        """Notice any draw. Once a suite has seeded the generator, its tests share one sequence."""
        if random.getstate() != self._state:
            self._senses.noticed.add("shared" if self._seeds_itself else "chance")


def fix_pytest(begin: Callable[[float], None]) -> None:
    """`begin` starts a new step, with so many seconds."""
    # An unguarded call of either would end the collection, or start another.
    vars(unittest)["main"] = vars(pytest)["main"] = lambda *_, **__: 0
    # Rendering tracebacks, which nobody reads, would more than double the cost of a run.
    vars(_pytest.reports)["_format_failed_longrepr"] = lambda *_: "failed"
    type.__setattr__(pytest.Function, "repr_failure", lambda *_: "failed")
    # A suite's `addopts` may hold the options of plugins that are not loaded, such as --cov.
    parser = _pytest.config.argparsing.Parser
    parser.parse = parser.parse_known_args  # type: ignore[method-assign]
    # A host imports plugins ahead of pytest, whose warning a suite may turn into an error.
    hook = _pytest.assertion.rewrite.AssertionRewritingHook
    type.__setattr__(hook, "_warn_already_imported", lambda *_: None)
    _skip_barren_plugins()
    _rewrite_apart(begin)
    # For each failed property, Hypothesis would import libcst to draft a patch for the test.
    sys.modules["hypothesis.extra._patching"] = None  # type: ignore[assignment]
    _after_import("hypothesis", lambda: fix_hypothesis(shrink=lambda: False))


def prepare_config() -> None:
    """Register pytest's own plugins and options once, ahead of all the forks that need them."""
    plain, config = _pytest.config.get_config, _pytest.config.get_config()

    def take(args: list[str], plugins: Any = None, **_: object) -> pytest.Config:
        vars(_pytest.config)["get_config"] = plain
        config.invocation_params = config.InvocationParams(
            args=args, plugins=plugins, dir=Path.cwd()
        )
        config.pluginmanager.consider_preparse(args, exclude_only=True)
        return config

    vars(_pytest.config)["get_config"] = take


def _skip_barren_plugins() -> None:
    """Searching its own modules for fixtures is a quarter of pytest's start-up. Few have any."""
    fixtures = _pytest.fixtures
    search = fixtures.FixtureManager.parsefactories

    def search_if_fertile(manager: Any, *args: Any, **keywords: Any) -> None:
        holder = keywords.get("holder")
        is_module = type(holder) is type(sys)
        home = vars(holder)["__name__"] if is_module else type(holder).__module__
        if home.startswith(("_pytest.", "_hypothesis_", "bugkata.run.")):
            members = vars(holder if is_module else type(holder)).items()
            kind = fixtures.FixtureFunctionDefinition
            if not (found := {name: each for name, each in members if type(each) is kind}):
                return
            if is_module:
                keywords["holder"] = type(sys)(home)
                vars(keywords["holder"]).update(found)
        search(manager, *args, **keywords)

    fixtures.FixtureManager.parsefactories = search_if_fertile  # type: ignore[method-assign,assignment]


def _rewrite_apart(begin: Callable[[float], None]) -> None:
    """Rewriting the asserts of a long file would use up its time to be imported, more if traced."""
    rewrite = _pytest.assertion.rewrite._rewrite_test

    def untraced(*args: Any) -> Any:
        tracer = sys.gettrace()
        sys.settrace(None)
        begin(limits.SUITE_SECONDS)
        try:
            return rewrite(*args)
        finally:
            begin(limits.IMPORT_SECONDS)
            sys.settrace(tracer)
            # At the next call it installs itself anew, which must not be put down to the suite.
            (lambda: None)()

    vars(_pytest.assertion.rewrite)["_rewrite_test"] = untraced


def cache_hooks(session: pytest.Session) -> None:
    """Work out once what every run of a collected suite would work out again."""
    vars(session)["gethookproxy"] = functools.cache(session.gethookproxy)
    for item in session.items:
        _ = item.location, item.ihook


def fix_hypothesis(shrink: Callable[[], bool]) -> None:
    """Override the settings that would let a verdict vary, whatever a suite asks for."""
    from hypothesis import HealthCheck, Phase, settings
    from hypothesis.internal import reflection
    from hypothesis.internal.conjecture import providers

    # Hypothesis mixes in numbers that it finds in local source, such as the module under test.
    providers._get_local_constants = lambda: providers._local_constants

    # For its seed, each run of a property reads and tokenizes source that cannot have changed.
    source_of = functools.cache(lambda code, _: inspect.getsource(code))

    def getsource(function: Any) -> str:
        code = getattr(inspect.unwrap(function), "__code__", None)
        return source_of(code, code.co_filename) if code else inspect.getsource(function)

    vars(reflection)["inspect"] = SimpleNamespace(**vars(inspect) | {"getsource": getsource})
    reflection._clean_source = functools.cache(reflection._clean_source)

    def allows(phase: Phase) -> bool:
        return shrink() if phase is Phase.shrink else phase not in (Phase.reuse, Phase.explain)

    phases, suppressed = (vars(settings)[key].fget for key in ("phases", "suppress_health_check"))
    overrides: dict[str, Any] = {
        "derandomize": lambda _: True,
        "database": lambda _: None,
        "deadline": lambda _: None,
        "report_multiple_bugs": lambda _: False,
        "phases": lambda self: tuple(filter(allows, phases(self))),
        "suppress_health_check": lambda self: (*suppressed(self), HealthCheck.too_slow),
    }
    for key, read in overrides.items():
        type.__setattr__(settings, key, property(read))
