"""A host process: it reads tasks, has its service do each in a supervised child, and replies."""

import gc
import importlib
import os
import pkgutil
import signal
import site
import sys
from pathlib import Path
from typing import IO, Any, Protocol

from bugkata.isolate import channel, system
from bugkata.isolate.journal import Attempt
from bugkata.isolate.scratch import remove
from bugkata.isolate.supervisor import supervise
from bugkata.support.problem import Problem


class Server(Protocol):
    def answer(self, argument: Any) -> Attempt: ...

    def close(self) -> None: ...


class Caller:
    """The simplest service: it calls one function."""

    def __init__(self, function: str, folder: Path) -> None:
        self.function, self.output = pkgutil.resolve_name(function), folder / "output"

    def answer(self, argument: object) -> Attempt:
        return supervise(self.function, argument, self.output)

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
                server = pkgutil.resolve_name(service[0])(service[1], folder)
            assert server
            channel.send_reply(replies, server.answer(argument))
        except (Problem, OSError) as problem:
            channel.send_reply(replies, str(problem))
    if server:
        server.close()


def main() -> None:
    folder, preload = Path(sys.argv[1]), sys.argv[2]
    tasks, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    system.private_descriptors += [tasks.fileno(), replies.fileno()]
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    site.setquit()
    system.adopt_orphans()
    try:
        if preload:
            gc.disable()
            importlib.import_module(preload)
            gc.freeze()  # Or every child would copy the memory that its collector visits.
            gc.enable()
        _serve(tasks, replies, folder)
    except BrokenPipeError:
        pass  # The command is gone.
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        system.sweep()
        remove(folder)
        os._exit(0)
