"""A host process: it reads tasks, has its service do each in a supervised child, and replies."""

import gc
import importlib
import os
import pkgutil
import signal
import sys
from pathlib import Path
from typing import IO, Any, Protocol

from bugkata.isolate import channel, launch, supervisor
from bugkata.isolate.journal import Attempt
from bugkata.isolate.scratch import remove
from bugkata.isolate.spawning import Spawner
from bugkata.isolate.system import FORKS
from bugkata.support.problem import Problem

if sys.platform == "linux":
    from bugkata.isolate import linux


class Server(Protocol):
    def answer(self, argument: Any) -> Attempt: ...

    def close(self) -> None: ...


class Caller:
    """The simplest service: it calls one function."""

    def __init__(self, function: str, folder: Path) -> None:
        self.function = pkgutil.resolve_name(function) if FORKS else function
        self.output = folder / "output"

    def answer(self, argument: object) -> Attempt:
        return supervisor.supervise(self.function, argument, self.output)

    def close(self) -> None:
        pass


def _serve(tasks: IO[bytes], replies: IO[bytes], folder: Path) -> None:
    server: Server | None = None
    while task := channel.receive_task(tasks):
        service, argument = task
        try:
            if service:
                if server:
                    server.close()
                if supervisor.spawner:  # What one service ran must never meet another's work.
                    supervisor.spawner.keep(None)
                server = pkgutil.resolve_name(service[0])(service[1], folder)
            assert server
            channel.send_reply(replies, server.answer(argument))
        except (Problem, OSError) as problem:
            channel.send_reply(replies, str(problem))
    if server:
        server.close()


def main(place: str, preload: str) -> None:
    folder, (tasks, replies) = Path(place), launch.take_pipes()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        if sys.platform == "linux" and FORKS:
            linux.private_descriptors += [tasks.fileno(), replies.fileno()]
            linux.adopt_orphans()
            _preload(preload)
        else:
            supervisor.spawner = Spawner(folder, preload)
        _serve(tasks, replies, folder)
    except OSError:
        pass  # The command is gone.
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if supervisor.spawner:
            supervisor.spawner.close()
        elif sys.platform == "linux":
            linux.sweep()
        os.chdir(folder.parent)
        remove(folder)
        os._exit(0)


def _preload(module: str) -> None:
    if module:
        gc.disable()
        importlib.import_module(module)
        gc.freeze()  # Or every fork would copy the memory that its collector visits.
        gc.enable()
