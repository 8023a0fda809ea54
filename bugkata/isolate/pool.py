"""The command's side of its hosts: starting them, handing out tasks and ending them."""

import contextlib
import importlib.util
import json
import os
import selectors
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from bugkata.isolate.scratch import remove
from bugkata.run.messages import Outcome, Request, Run, Setting
from bugkata.support.problem import Problem

PACKAGE = Path(__file__).resolve().parent.parent

# Starts a host with the installed libraries on its path, and nothing from the user's folders.
_BOOT = (
    "import sys; sys.path.insert(0, sys.argv[3]); import bugkata; sys.path[:] = sys.argv[4:];"
    "from bugkata.isolate.host import main; main()"
)

Wrapper = Callable[[Path], list[str]]
Report = Callable[[int, int], None]


class MachineProblem(Problem):
    """The machine failed, not the suite: no result may be kept."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def python() -> str:
    return os.path.realpath(sys.executable)


def libraries() -> list[str]:
    """List the entries of sys.path that hold Python's own modules or installed ones."""
    pytest = importlib.util.find_spec("pytest")
    beside_pytest = str(Path(pytest.origin).parent.parent) if pytest and pytest.origin else ""
    own = (f"{sys.base_prefix}/lib", f"{sys.base_exec_prefix}/lib")
    return [
        entry
        for entry in sys.path
        if entry.startswith(own) or entry.endswith("-packages") or entry == beside_pytest != ""
    ]


class _Host:
    def __init__(self, warm: bool, sandbox: Wrapper | None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="bugkata-")).resolve()
        self.setting: Setting | None = None
        boot = [python(), "-S", "-P", "-X", "utf8", "-c", _BOOT]
        arguments = [str(self.folder), "warm" if warm else "cold", str(PACKAGE.parent)]
        environment = {
            "PATH": os.defpath,
            "HOME": f"{self.folder}/home",
            "TMPDIR": f"{self.folder}/tmp",
            "HYPOTHESIS_STORAGE_DIRECTORY": f"{self.folder}/hypothesis",
            "PYTHONHASHSEED": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
        }
        self.process = subprocess.Popen(
            [*(sandbox(self.folder) if sandbox else []), *boot, *arguments, *libraries()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.folder,
            env={name: value for name, value in environment.items() if value},
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self.tasks, self.replies = self.process.stdin, self.process.stdout

    def send(self, task: dict[str, Any], setting: Setting | None) -> None:
        if setting is not None and setting is not self.setting:
            task, self.setting = {**task, "setting": setting}, setting
        with contextlib.suppress(BrokenPipeError):  # `receive` reports it.
            self.tasks.write(json.dumps(task).encode() + b"\n")
            self.tasks.flush()

    def receive(self) -> Any:
        try:
            reply = json.loads(self.replies.readline())
        except ValueError:
            raise MachineProblem(
                "The process that runs the tests was killed. Check that memory is free and "
                "that no test ends other processes, then try again."
            ) from None
        if "problem" in reply:
            raise MachineProblem(f"The tests could not be run: {reply['problem']}")
        return reply["result"]

    def wait(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self.tasks.close()
        self.replies.close()
        self.process.wait()
        remove(self.folder)


class Pool:
    def __init__(self, jobs: int, warm: bool = True, sandbox: Wrapper | None = None) -> None:
        """Start the hosts at once, so that they import pytest while the command reads files."""
        self._hosts: list[_Host] = []
        try:
            self._hosts.extend(_Host(warm, sandbox) for _ in range(jobs))
        except BaseException as error:
            self.__exit__(error)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, trouble: object, *_: object) -> None:
        for host in self._hosts:
            if trouble:  # It may be busy. An idle host ends by itself once its input is closed.
                host.process.terminate()
        for host in self._hosts:
            host.wait()

    def __len__(self) -> int:
        return len(self._hosts)

    def run(
        self, setting: Setting, requests: Sequence[Request], report: Report | None = None
    ) -> list[Run]:
        runs: dict[int, Run] = {}
        alike: dict[tuple[object, ...], Outcome] = {}  # Most outcomes repeat, so keep one of each.
        for number, run in self._map([{"run": each} for each in requests], setting, report):
            run["tests"] = {
                sys.intern(key): alike.setdefault(tuple(outcome.values()), outcome)
                for key, outcome in run["tests"].items()
            }
            runs[number] = run
        return [runs[number] for number in sorted(runs)]

    def call(
        self, target: str, calls: Sequence[dict[str, Any]]
    ) -> list[tuple[list[list[Any]], str]]:
        """Call a function in supervised children. Give each one's events and complaint."""
        tasks = [{"call": target, "arguments": each} for each in calls]
        return [reply for _, reply in sorted(self._map(tasks, None, None))]

    def _map(
        self, tasks: list[dict[str, Any]], setting: Setting | None, report: Report | None
    ) -> Iterator[tuple[int, Any]]:
        """Yield each task's number and reply, as it comes."""
        done = 0
        waiting, idle = list(enumerate(tasks))[::-1], self._hosts[::-1]
        with selectors.DefaultSelector() as busy:
            while done < len(tasks):
                while waiting and idle:
                    host, (number, task) = idle.pop(), waiting.pop()
                    host.send(task, setting)
                    busy.register(host.replies, selectors.EVENT_READ, (host, number))
                if report:
                    report(done, len(tasks))
                for key, _ in busy.select():
                    host, number = key.data
                    busy.unregister(host.replies)
                    yield number, host.receive()
                    idle.append(host)
                    done += 1
