"""A host process: it reads one task a line, does it in a supervised child, and replies."""

import gc
import importlib
import json
import os
import signal
import site
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bugkata.isolate import processes, supervisor
from bugkata.isolate.journal import Journal
from bugkata.isolate.scratch import remove
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.run.runner import Runner


class Host:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.runner: Runner | None = None

    def answer(self, task: dict[str, Any]) -> object:
        if "call" in task:
            return self._call(task["call"], task["arguments"])
        if "setting" in task:
            from bugkata.run.runner import Runner

            if self.runner:
                self.runner.close()
            self.runner = Runner(task["setting"], self.folder)
        assert self.runner
        return self.runner.run(task["run"])

    def _call(self, target: str, arguments: dict[str, Any]) -> object:
        """Call `module:function`, which reports through its journal."""

        def work(journal: Journal) -> None:
            os.chdir(self.folder)
            module, _, function = target.partition(":")
            getattr(importlib.import_module(module), function)(journal, **arguments)

        return supervisor.supervise(work, self.folder / "output")


def _warm_up() -> None:
    """Import once what every run would import."""
    gc.disable()
    from _pytest.config import default_plugins

    for plugin in default_plugins:
        importlib.import_module(f"_pytest.{plugin}")
    for name in ("bugkata.run.runner", "_pytest._argcomplete", "locale", "pdb", "shlex"):
        importlib.import_module(name)
    gc.freeze()
    gc.enable()


def main() -> None:
    folder = Path(sys.argv[1])
    tasks, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    supervisor.private_descriptors += [tasks.fileno(), replies.fileno()]
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    site.setquit()
    processes.adopt_orphans()
    host = Host(folder)
    try:
        if sys.argv[2] == "warm":
            _warm_up()
        for line in tasks:
            try:
                reply = {"result": host.answer(json.loads(line))}
            except (Problem, OSError) as problem:
                reply = {"problem": str(problem)}
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()
    except BrokenPipeError:
        pass  # The command is gone.
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if host.runner:
            host.runner.close()
        processes.sweep()
        remove(folder)
        os._exit(0)
