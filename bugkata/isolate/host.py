"""A host process: it reads tasks, has its service do each in a supervised child, and replies."""

import gc
import importlib
import os
import pkgutil
import signal
import sys
from pathlib import Path
from typing import IO, Any, Protocol

from bugkata.isolate import channel, clock, launch, supervisor
from bugkata.isolate.journal import Attempt
from bugkata.isolate.scratch import remove
from bugkata.isolate.spawning import Spawner
from bugkata.isolate.system import FORKS, native, own_folders
from bugkata.support.problem import Problem

if sys.platform == "linux":
    from bugkata.isolate import clock, linux


_Seat = tuple[Path, IO[bytes], IO[bytes]]
"""A host's folder, and its pipes for tasks and for replies."""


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
        supervisor.exit_if_requested()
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


def main(preload: str, place: str, *others: str) -> None:
    """Each of the other hosts to fork is given as its two pipes and its folder."""
    folder, (tasks, replies) = Path(place), launch.take_pipes()
    try:
        if sys.platform == "linux" and os.nice(0) > 0:
            linux.lower_session(os.getpid(), os.nice(0))
        if FORKS:
            _preload(preload)
            clock.prepare()
        # Until here SIGTERM may kill the host outright, since it has no children to end.
        signal.signal(signal.SIGTERM, supervisor.request_end)
        if sys.platform == "linux" and FORKS:
            if others:
                folder, tasks, replies = _split([(folder, tasks, replies), *map(_seat, others)])
            linux.private_descriptors += [tasks.fileno(), replies.fileno()]
            linux.adopt_orphans()
        else:
            supervisor.spawner = Spawner(folder, preload)
        native.call_when_closed(replies.fileno(), supervisor.request_end)
        _serve(tasks, replies, folder)
    except OSError:
        pass  # The command is gone.
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        if supervisor.spawner:
            supervisor.spawner.close()
        elif sys.platform == "linux":
            linux.sweep()
        os.chdir(folder.parent)
        remove(folder)
        os._exit(0)


def _seat(text: str) -> _Seat:
    tasks, replies, folder = text.split(" ", 2)
    return Path(folder), os.fdopen(int(tasks), "rb"), os.fdopen(int(replies), "wb")


def _split(seats: list[_Seat]) -> _Seat:
    """Return in one new process for each seat. This one waits for them, and passes SIGTERM on."""
    assert sys.platform == "linux"
    hosts: list[int] = []

    def end_hosts(*_: object) -> None:
        for pid in hosts:
            os.kill(pid, signal.SIGTERM)

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    while len(hosts) < len(seats) and (pid := os.fork()):
        hosts.append(pid)
    for number, (_, tasks, replies) in enumerate(seats):
        if number != len(hosts):
            tasks.close()
            replies.close()
    if len(hosts) == len(seats):
        signal.signal(signal.SIGTERM, end_hosts)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    if len(hosts) == len(seats):
        for pid in hosts:  # None is reaped, so no id can pass to another process meanwhile.
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        for pid in hosts:
            os.waitpid(pid, 0)
        os._exit(0)
    own = seats[len(hosts)]
    os.chdir(own[0])
    os.environ.update((native.environment if sys.flags.no_site else own_folders)(own[0]))
    return own


def _preload(module: str) -> None:
    if module:
        gc.disable()
        importlib.import_module(module)
        gc.freeze()  # Or every fork would copy the memory that its collector visits.
        gc.enable()
