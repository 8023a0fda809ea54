"""The changes that every run makes to pytest and to Hypothesis, each with its reason."""

import functools
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import _pytest.assertion.rewrite
import _pytest.config.argparsing
import pytest

_OWN_FRAMES = 60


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


def fix_pytest(before_rewrite: Callable[[], None], after_rewrite: Callable[[], None]) -> None:
    """The two functions are called around each rewriting of a file's asserts."""
    # A suite's `addopts` may hold the options of plugins that are not loaded, such as --cov.
    parser = _pytest.config.argparsing.Parser
    parser.parse = parser.parse_known_args  # type: ignore[method-assign]
    # A host imports plugins ahead of pytest, whose warning a suite may turn into an error.
    hook = _pytest.assertion.rewrite.AssertionRewritingHook
    type.__setattr__(hook, "_warn_already_imported", lambda *_: None)
    _rewrite_apart(before_rewrite, after_rewrite)
    # For each failed property, Hypothesis would import libcst to draft a patch for the test.
    sys.modules["hypothesis.extra._patching"] = None  # type: ignore[assignment]
    _after_import("hypothesis", lambda: fix_hypothesis(shrink=lambda: False))


def _rewrite_apart(before: Callable[[], None], after: Callable[[], None]) -> None:
    """Rewriting the asserts of a long file would use up its time to be imported, more if traced."""
    rewrite = _pytest.assertion.rewrite._rewrite_test

    def untraced(*args: Any) -> Any:
        tracer = sys.gettrace()
        sys.settrace(None)
        before()
        try:
            return rewrite(*args)
        finally:
            after()
            sys.settrace(tracer)
            # At the next call it installs itself anew, which must not be put down to the suite.
            (lambda: None)()

    vars(_pytest.assertion.rewrite)["_rewrite_test"] = untraced


def keep_rewritten_plugins(folder: Path) -> None:
    """pytest rewrites the asserts in its plugins too, and keeps the result beside them.

    A confined run may not write there, so it would do that work again each time.
    """
    rewrite = _pytest.assertion.rewrite
    usual_folder = rewrite.get_cache_dir

    def get_cache_dir(file: Path) -> Path:
        usual = usual_folder(file)
        if file.is_relative_to(folder) or (usual / f"{file.stem}{rewrite.PYC_TAIL}").exists():
            return usual
        return folder.joinpath("__pycache__", *file.parent.parts[1:])

    vars(rewrite)["get_cache_dir"] = get_cache_dir


def hide_own_frames() -> None:
    """Let a test recurse as deep as under plain pytest, which has fewer frames below it."""
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit
    set_limit(get_limit() + _OWN_FRAMES)
    sys.getrecursionlimit = lambda: get_limit() - _OWN_FRAMES
    sys.setrecursionlimit = lambda limit, /: set_limit(min(limit + _OWN_FRAMES, 2**31 - 1))


def prepare_items(session: pytest.Session) -> None:
    """Spare each test the search for its hooks, and the rendering of its traceback."""
    vars(session)["gethookproxy"] = functools.cache(session.gethookproxy)
    for item in session.items:
        skip_tracebacks(item)


def skip_tracebacks(node: pytest.Item | pytest.Collector) -> None:
    """Rendering tracebacks, which nobody reads, would more than double the cost of a run."""
    vars(node)["repr_failure"] = lambda *_, **__: "failed"
    if isinstance(node, pytest.Item):  # A file that skips itself needs this to say where.
        vars(node)["_repr_failure_py"] = node.repr_failure


def skip_summaries(config: pytest.Config) -> None:
    """pytest would end by listing the failures, and by keeping them for `--last-failed`."""
    for name in ("lfplugin", "nfplugin"):
        if config.pluginmanager.has_plugin(name):
            config.pluginmanager.unregister(name=name)
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        reporter.stats.clear()


def fix_hypothesis(shrink: Callable[[], bool]) -> None:
    """Override the settings that would let a verdict vary, whatever a suite asks for."""
    from hypothesis import HealthCheck, Phase, settings
    from hypothesis.internal import reflection

    # Newer versions mix in numbers that they find in local source, such as the code under test.
    if providers := sys.modules.get("hypothesis.internal.conjecture.providers"):
        vars(providers)["_get_local_constants"] = lambda: vars(providers)["_local_constants"]

    # For its seed, each run of a property reads and tokenizes source that cannot have changed.
    source_of = functools.cache(lambda code, _: inspect.getsource(code))

    def getsource(function: Any) -> str:
        code = getattr(inspect.unwrap(function), "__code__", None)
        return source_of(code, code.co_filename) if code else inspect.getsource(function)

    vars(reflection)["inspect"] = SimpleNamespace(**vars(inspect) | {"getsource": getsource})
    reflection._clean_source = functools.cache(reflection._clean_source)

    def allows(phase: Phase) -> bool:
        return shrink() if phase is Phase.shrink else phase not in (Phase.reuse, Phase.explain)

    plain = dict(vars(settings))
    phases, suppressed = (plain[key].__get__ for key in ("phases", "suppress_health_check"))
    overrides: dict[str, Any] = {
        "derandomize": lambda _: True,
        "database": lambda _: None,
        "deadline": lambda _: None,
        "report_multiple_bugs": lambda _: False,
        "phases": lambda self: tuple(filter(allows, phases(self))),
        "suppress_health_check": lambda self: (*suppressed(self), HealthCheck.too_slow),
    }
    for key, read in overrides.items():
        type.__setattr__(settings, key, property(read, plain[key].__set__))
