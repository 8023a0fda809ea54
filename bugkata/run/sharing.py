"""The fast way to run: collect the suite once, then fork for each module."""

import gc
import json
import os
import random
import signal
import socket
import sys
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from bugkata.isolate import processes, supervisor
from bugkata.isolate.journal import Journal
from bugkata.isolate.scratch import Scratch
from bugkata.run.messages import Request, Setting
from bugkata.run.session import Session
from bugkata.run.subject import UNSHAREABLE
from bugkata.support import limits

Attempt = tuple[list[list[Any]], str]


class Collector:
    """A child of the host that holds the collected suite, and supervises each run of it."""

    def __init__(self, setting: Setting, scratch: Scratch, request: Request) -> None:
        near, far = socket.socketpair()
        supervisor.private_descriptors.append(near.fileno())
        self._pid = os.fork()
        if self._pid == 0:
            try:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                _collect(setting, scratch, request, far)
            finally:
                os._exit(1)
        far.close()
        self._socket, self._replies = near, near.makefile("rb")
        near.settimeout(limits.SUITE_SECONDS)
        self._collection = self._receive()
        near.settimeout(None)
        if scratch.changed():
            self._collection = None

    def attempt(self, request: Request) -> Attempt | None:
        """Give the run's events and complaint, or None if only a fresh collection will do."""
        if self._collection is None:
            return None
        try:
            self._socket.sendall(json.dumps(request).encode() + b"\n")
        except OSError:
            return None
        reply = self._receive()
        if reply is None or reply[1] == UNSHAREABLE:
            return None
        return self._collection + reply[0], reply[1]

    def close(self) -> None:
        supervisor.private_descriptors.remove(self._socket.fileno())
        self._replies.close()
        self._socket.close()
        processes.kill(self._pid)
        os.waitpid(self._pid, 0)
        processes.sweep()

    def _receive(self) -> Any:
        try:
            return json.loads(self._replies.readline())
        except (OSError, ValueError):
            return None


def _open_files() -> set[Path]:
    return set(Path("/dev/fd").iterdir())


def _collect(setting: Setting, scratch: Scratch, first: Request, channel: socket.socket) -> None:
    supervisor.confine(scratch.output)
    session = Session(setting, scratch.root, first, Journal())
    session.subject.stand_in(first["share"]["source"])
    modules, descriptors = set(sys.modules), _open_files()
    folder, state = Path(), random.getstate()

    def run(request: Request, journal: Journal) -> NoReturn:
        os.chdir(folder)
        random.setstate(state)  # Python reseeds it after a fork.
        session.request, session.journal = request, journal
        session.subject.on_use = lambda: journal.give_up(UNSHAREABLE)
        session.subject.take_over(request["source"])
        session.plant_spy()
        session.run_tests()

    def serve() -> NoReturn:
        nonlocal folder, state
        if _open_files() != descriptors:  # Forks would share an open file's position.
            os._exit(1)
        folder, state = Path.cwd(), random.getstate()
        session.subject.find_bindings([sys.modules[name] for name in sys.modules.keys() - modules])
        supervisor.private_descriptors.append(channel.fileno())
        channel.sendall(json.dumps(session.journal.close()).encode() + b"\n")
        gc.freeze()
        for line in channel.makefile("rb"):
            reply = supervisor.supervise(partial(run, json.loads(line)), scratch.output)
            channel.sendall(json.dumps(reply).encode() + b"\n")
        os._exit(0)

    session.after_collection = serve
    session.collect()
