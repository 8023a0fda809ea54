"""The command's side of its hosts: starting them, handing out tasks and ending them."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, TYPE_CHECKING, NamedTuple, Self, TypeVar

from bugkata.isolate import clock
from bugkata.isolate.launch import command, libraries
from bugkata.isolate.scratch import remove, temporary_folder
from bugkata.isolate.system import FORKS, SWITCH, native, own_folders
from bugkata.support.limits import require_known_pytest
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.isolate.journal import Attempt

_WARM_UP = "bugkata.run.forking"
_LEAST_FREE_BYTES = 64 * 1024

T = TypeVar("T")

Wrapper = Callable[[Path], list[str]]
Ticker = Callable[[int, int], None]
"""Is told how many tasks are done, and how many there are."""


class Service(NamedTuple):
    """An object that each host builds once, and that answers tasks by supervising children."""

    maker: str
    """`module:Class`. The class takes the settings and the host's folder."""
    settings: object


def caller(function: str) -> Service:
    """Give the service that calls `module:function` with a journal and each task."""
    return Service("bugkata.isolate.host:Caller", function)


class MachineProblem(Problem):
    """The machine failed, not the suite: no result may be kept."""


class _Host:
    tasks: IO[bytes]
    replies: IO[bytes]

    def __init__(self) -> None:
        self.folder = temporary_folder()
        self.service: Service | None = None

    def ask(self, service: Service, argument: object) -> "Attempt":
        from bugkata.isolate import channel

        news, self.service = None if service is self.service else tuple(service), service
        with contextlib.suppress(OSError, ValueError):  # The missing reply reports it.
            channel.send_task(self.tasks, (news, argument))
        reply = channel.receive_reply(self.replies)
        if self._is_disk_full():  # Then a test may have failed for that reason alone.
            raise MachineProblem(
                f"The disk that holds {self.folder.parent} is full. Free some space, or set TMPDIR "
                "to a folder on another disk, then run the command again."
            )
        if reply is None:
            raise MachineProblem(
                "The process that runs the tests was killed. Check that memory is free and "
                "that no test ends other processes, then try again."
            )
        if isinstance(reply, str):
            raise MachineProblem(f"The tests could not be run: {reply}")
        return reply

    def _is_disk_full(self) -> bool:
        try:
            total, _, free = shutil.disk_usage(self.folder.parent)
        except OSError:
            return False
        return free < _LEAST_FREE_BYTES and total > 0  # Some file systems tell no size.

    def clear(self) -> None:
        for _ in range(20):  # Windows holds a folder for a moment after its processes are ended.
            remove(self.folder)
            if not self.folder.exists():
                break
            time.sleep(0.1)


class Pool:
    def __init__(
        self, jobs: int, warm: bool = True, sandbox: Wrapper | None = None, at_home: bool = False
    ) -> None:
        """Start the hosts at once. Warm ones import pytest while the command reads files.

        Hosts that are `at_home` get the user's environment variables and whole import path, but
        a home folder of their own.
        """
        require_known_pytest()
        self.sandbox = sandbox
        self._hosts: list[_Host] = []
        self._processes: list[subprocess.Popen[bytes]] = []
        self._tasks, self._replies = contextlib.ExitStack(), contextlib.ExitStack()
        try:
            self._hosts.extend(_Host() for _ in range(jobs))
            together = jobs if FORKS and not sandbox else 1
            for start in range(0, jobs, together or 1):
                self._start(self._hosts[start : start + together], warm, sandbox, at_home)
        except BaseException as error:
            self.__exit__(error)
            raise

    def _start(
        self, hosts: list[_Host], warm: bool, sandbox: Wrapper | None, at_home: bool
    ) -> None:
        """Start one Python, which forks into several hosts once it has done their imports."""
        first, *others = hosts
        if at_home:
            path = [entry for entry in sys.path[1:] if entry]
            environment = {**os.environ, **own_folders(first.folder)}
        else:
            path, environment = libraries(), native.environment(first.folder)
        if "TZ" in os.environ and not sandbox:  # A learner's own pytest would see it too.
            environment["TZ"] = os.environ["TZ"]
        environment |= {"PYTHONHASHSEED": "0", SWITCH: os.environ.get(SWITCH, "")}
        environment |= clock.environment()
        arguments, far_ends = [_WARM_UP if warm else "", str(first.folder)], []
        try:
            for host in others:
                (inward, tasks), (replies, outward) = os.pipe(), os.pipe()
                far_ends += [inward, outward]
                self._connect(host, os.fdopen(tasks, "wb"), os.fdopen(replies, "rb"))
                arguments.append(f"{inward} {outward} {host.folder}")
            words = command("bugkata.isolate.host", arguments, path, at_home)
            process = subprocess.Popen(
                [*(sandbox(first.folder) if sandbox else []), *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=far_ends,
                cwd=first.folder,
                env=environment,
                **native.DETACHED,
            )
        finally:
            for end in far_ends:
                os.close(end)
        self._processes.append(process)
        assert process.stdin and process.stdout
        self._connect(first, process.stdin, process.stdout)

    def _connect(self, host: _Host, tasks: IO[bytes], replies: IO[bytes]) -> None:
        host.tasks = self._tasks.enter_context(tasks)
        host.replies = self._replies.enter_context(replies)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, trouble: object, *_: object) -> None:
        if trouble:  # A host may be busy. An idle one ends by itself once its input is closed.
            self.terminate()
        with contextlib.suppress(OSError):
            self._tasks.close()
        for process in self._processes:
            process.wait()
        self._replies.close()
        for host in self._hosts:
            host.clear()

    def terminate(self) -> None:
        """End the hosts in the middle of their work. The pool must still be closed."""
        for process in self._processes:
            process.terminate()

    def __len__(self) -> int:
        return len(self._hosts)

    def call(self, function: str, arguments: Sequence[object]) -> "list[Attempt]":
        """Call `module:function` with a journal and each argument, in supervised children."""
        return self.serve(caller(function), arguments)

    def spread(
        self, service: Service, shared: object, items: Sequence[object], kind: type[T]
    ) -> list[T | None]:
        """Deal items out to one child a host, which adds one event for each to its journal.

        A child's task is `shared` and its items. An item that brings its child down gets None,
        and a new child goes on with the rest.
        """
        results: list[T | None] = [None] * len(items)
        shares = [list(range(start, len(items), len(self))) for start in range(len(self))]
        while shares := [share for share in shares if share]:
            tasks = [(shared, [items[number] for number in share]) for share in shares]
            for share, attempt in zip(shares, self.serve(service, tasks), strict=True):
                events = attempt.events(kind)
                for number, event in zip(share, events, strict=False):
                    results[number] = event
                del share[: len(events) + 1]
        return results

    def serve(
        self, service: Service, arguments: Sequence[object], tick: Ticker | None = None
    ) -> "list[Attempt]":
        """Put each argument to a service, on whichever host is free.

        `tick` is called several times a second. If it raises, the pool must be closed.
        """
        waiting = deque(enumerate(arguments))
        attempts: dict[int, Attempt] = {}
        ended: SimpleQueue[Exception | None] = SimpleQueue()

        def work(host: _Host) -> None:
            try:
                with contextlib.suppress(IndexError):
                    while task := waiting.popleft():
                        attempts[task[0]] = host.ask(service, task[1])
                ended.put(None)
            except Exception as error:
                ended.put(error)

        hosts = self._hosts[: len(arguments)]
        threads = [Thread(target=work, args=(host,), daemon=True) for host in hosts]
        for thread in threads:
            thread.start()
        for _ in threads:
            while True:
                if tick:
                    tick(len(attempts), len(arguments))
                with contextlib.suppress(Empty):
                    if error := ended.get(timeout=0.05):
                        raise error
                    break
        for thread in threads:
            thread.join()
        return [attempts[number] for number in range(len(arguments))]
