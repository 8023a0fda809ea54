"""A host that is told to end does so quietly, whatever it is doing at that moment."""

import sys

import pytest

from bugkata.isolate import pool
from bugkata.isolate.system import FORKS, SWITCH

from .commands import write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to handle.")

# Python prints and drops an exception in `__del__`, and wraps one in `__set_name__`.
INTERRUPTED = {
    "finalizer": """
        import signal
        class Thing:
            def __del__(self):
                signal.raise_signal(signal.SIGTERM)
        Thing()
        """,
    "class": """
        import signal
        class Field:
            def __set_name__(self, owner, name):
                signal.raise_signal(signal.SIGTERM)
        class Thing:
            field = Field()
        """,
}
SERVICE = """
from bugkata.isolate.fork_server import ForkServer
from bugkata.isolate.supervisor import supervise

def spin(*_):
    while True:
        pass

class Supervising:
    def __init__(self, settings, folder):
        self.output = folder / "output"
        import interrupted

    def answer(self, argument):
        return supervise("service:spin", argument, self.output)

class Forking(Supervising):
    def answer(self, argument):
        return ForkServer(lambda serve: serve(spin), self.output).supervise(argument)
"""


@pytest.mark.parametrize("place", INTERRUPTED)
@pytest.mark.parametrize("moment", ["start", "child", "fork server", "no fork"])
def test_a_host_ends_quietly_wherever_the_signal_finds_it(
    place, moment, tmp_path, monkeypatch, capfd
):
    if moment in ("start", "fork server") and not FORKS:
        pytest.skip("Only a host that forks does this.")
    write(tmp_path, {"interrupted.py": INTERRUPTED[place], "service.py": SERVICE})
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(pool, "_WARM_UP", "interrupted")
    if moment == "no fork":
        monkeypatch.setenv(SWITCH, "1")
    maker = "service:Forking" if moment == "fork server" else "service:Supervising"
    with (
        pool.Pool(2, warm=moment == "start", at_home=True) as hosts,
        pytest.raises(pool.MachineProblem, match="was killed"),
    ):
        hosts.serve(pool.Service(maker, None), ["a task"])
    assert capfd.readouterr().err == ""
