"""Sparing pytest the work that changes no outcome. The oracle tests hold each cut to that."""

import functools

import _pytest.reports
import _pytest.runner
import pytest

# pytest's plugins that change no outcome, unless the suite uses the word beside them.
_OPTIONAL_PLUGINS = {
    "cacheprovider": "cache",
    "capture": "cap",
    "logging": "caplog",
    "subtests": "sub",
    "tmpdir": "tmp",
    "warnings": "filterwarnings",
}
_IDLE_PLUGINS = (
    *("doctest", "faulthandler", "junitxml", "pastebin", "setuponly", "setupplan", "stepwise"),
    *("threadexception", "unraisableexception"),
)


def arguments(suite_text: str) -> list[str]:
    unused = [plugin for plugin, word in _OPTIONAL_PLUGINS.items() if word not in suite_text]
    # The supervisor limits output where it lands, so pytest must not hold it back.
    uncaptured = [] if "capture" in unused else ["-s"]
    return [f"-pno:{plugin}" for plugin in (*unused, *_IDLE_PLUGINS)] + uncaptured


def before_collection(suite_text: str) -> None:
    # Rendering tracebacks would more than double the cost of a run.
    vars(_pytest.reports)["_format_failed_longrepr"] = lambda *_: "failed"
    type.__setattr__(pytest.Function, "repr_failure", lambda *_: "failed")
    if "PYTEST_CURRENT_TEST" not in suite_text:
        vars(_pytest.runner)["_update_current_test_var"] = lambda *_: None


def after_collection(session: pytest.Session) -> None:
    """Work out once what every fork would work out again."""
    vars(session)["gethookproxy"] = functools.cache(session.gethookproxy)
    for item in session.items:
        _ = item.location, item.ihook
