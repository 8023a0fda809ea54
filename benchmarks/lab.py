"""Usage: python -m benchmarks.lab [--minutes 15] [--learners 60] [--duel]

Run a lab on loopback. Each learner changes their files and runs them once a minute, and their
page asks for the state as often as a real one does. Times are given against a plain pytest run.

With --duel, everyone first finishes the kata, and then one more learner enters a bug every half
minute. Everyone's tests differ at each run, so every bug is tried on them again and again.
"""

import argparse
import contextlib
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from benchmarks.measure import timed
from benchmarks.watch import BUGKATA, PYTEST
from bugkata.isolate.system import cores
from bugkata.kata import manifest
from bugkata.support import files
from bugkata.support.terminal import count

KATA = manifest.load("plurals")
TESTS, CODE = f"test_{KATA.module}.py", f"{KATA.module}.py"
SUITE = KATA.test_module({bug.id: bug.witness for bug in KATA.bugs})
ALONE_TARGET, CLASS_TARGET = 2, 5
TURNS_ALONE = 7
POLL_SECONDS = 1.5
PATIENCE_SECONDS = 90
SECONDS_BETWEEN_BUGS, BUG_TARGET_SECONDS = 30, 60


class Learner:
    def __init__(self, link: str, in_duel: bool = False) -> None:
        self._link, self._edits = urlsplit(link), 0
        self._query = "&duel" if in_duel else ""
        self._ask("start", {})
        self._state = self._ask("state")

    def run(self) -> float | None:
        """Give the seconds from asking to the whole answer, or None if that never came.

        Both files change each time, so that no earlier verdict can be used again.
        """
        self._edits += 1
        code = KATA.buggy if self._edits % 2 else KATA.fixed
        versions = {TESTS: self._save(TESTS, SUITE), CODE: self._save(CODE, code)}
        started = time.perf_counter()
        self._ask("run", {"graded": True})
        self.poll()
        while self._state["place"] is not None and time.perf_counter() < started + PATIENCE_SECONDS:
            self.poll()
        view = self._state["view"]
        is_answered = view and view["versions"] == versions and view["step"]["kind"] != "grading"
        if not is_answered or view["finished"] != (code == KATA.fixed):
            return None
        return time.perf_counter() - started

    def finish(self) -> "Learner":
        """Finish the kata, and give the learner's page for the duel."""
        self._edits = 1  # The next run then has the correct code.
        if self.run() is None:
            sys.exit("A run was lost.")
        return Learner(self._link.geturl(), in_duel=True)

    def enter_bug(self, source: str, moment: float, classmates: int) -> float | None:
        """Give the seconds from entering a bug until it has met every classmate's tests."""
        time.sleep(max(moment - time.monotonic(), 0))
        self._save(CODE, source)
        self._ask("run", {"graded": True})
        self.poll()
        while self._state["place"] is not None:
            self.poll()
        started = time.perf_counter()
        self._ask("enter-bug", {})
        return self.wait_until_told(f" of {count(classmates, 'suite')}</b>", started)

    def wait_until_told(self, text: str, started: float) -> float | None:
        self.poll()
        while text not in self._state["panel"]:
            if time.perf_counter() > started + PATIENCE_SECONDS:
                return None
            time.sleep(POLL_SECONDS)
            self.poll()
        return time.perf_counter() - started

    def attend(self, times: list[float]) -> list[float | None]:
        waits = []
        for moment in times:
            while (left := moment - time.monotonic()) > 0:
                time.sleep(min(left, POLL_SECONDS))
                self.poll()
            waits.append(self.run())
        return waits

    def poll(self) -> None:
        self._state = self._ask("state", query=f"&seen={self._state['tag']}") or self._state

    def _save(self, name: str, text: str) -> str:
        [base] = [file["version"] for file in self._state["files"] if file["name"] == name]
        save = {"name": name, "text": f"{text}# {time.time()}\n", "base": base}
        return str(self._ask("save", save)["version"])

    def _ask(self, action: str, body: object = None, query: str = "") -> Any:
        address = f"{self._link.path}{action}?kata={KATA.name}{self._query}{query}"
        with contextlib.closing(HTTPConnection(self._link.netloc, timeout=60)) as connection:
            if body is None:
                connection.request("GET", address)
            else:
                connection.request("POST", address, json.dumps(body))
            response = connection.getresponse()
            answer = response.read()
        if response.status >= 400:
            sys.exit(f"The lab refused '{action}': {answer.decode()}")
        return json.loads(answer) if answer else None


def megabytes(server: psutil.Process) -> float:
    """Count memory that processes share only once."""
    total = 0
    for process in [server, *server.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def busy_seconds() -> float:
    """Give the CPU time of the whole machine, since a sandbox's own is lost when it ends."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def alone(learner: Learner, folder: Path) -> float:
    """Give the time of a plain pytest run. The two take turns, since a machine's speed drifts."""
    files.write(folder / TESTS, SUITE)
    files.write(folder / CODE, KATA.buggy)
    plain = partial(subprocess.run, PYTEST, cwd=folder, capture_output=True)
    ours, theirs = [], []
    for _ in range(TURNS_ALONE):
        time.sleep(1)  # The worker makes its next sandbox ready, as it does while a learner types.
        theirs.append(timed(plain)[0])
        ours.append(learner.run() or sys.exit("A run was lost."))
    seconds, pytest = statistics.median(ours), statistics.median(theirs)
    print(f"A lab of {KATA.name} on {cores()} cores, against {pytest:.2f} s for pytest:")
    print(f"  one learner alone: {seconds:.2f} s, {seconds / pytest:.1f}x (target {ALONE_TARGET}x)")
    sys.stdout.flush()
    return pytest


def together(
    learners: list[Learner],
    duellists: list[Learner],
    minutes: int,
    server: psutil.Process,
    pytest: float,
) -> None:
    """Each run comes at a random moment of its minute, so they bunch as real ones do."""
    chance, start, busy = random.Random(0), time.monotonic(), busy_seconds()
    memory = []
    with ThreadPoolExecutor(len(learners) + len(duellists)) as threads:
        futures = []
        for learner in learners:
            times = [start + 60 * (minute + chance.random()) for minute in range(minutes)]
            futures.append(threads.submit(learner.attend, times))
        entries = []
        for number, duellist in enumerate(duellists[: 60 * minutes // SECONDS_BETWEEN_BUGS]):
            source, moment = chance.choice(KATA.bugs).source, start + SECONDS_BETWEEN_BUGS * number
            entries.append(threads.submit(duellist.enter_bug, source, moment, len(learners) - 1))
        while not all(future.done() for future in futures):
            memory.append(megabytes(server))
            time.sleep(3)
        cost, ended = (busy_seconds() - busy) / (minutes * len(learners)), time.perf_counter()
        print(f"  {len(learners)} learners for {minutes} min:")
        report_runs([wait for future in futures for wait in future.result()], pytest)
        size = len(memory) // 3
        thirds = [statistics.median(memory[n * size : (n + 1) * size]) for n in range(3)]
        print(f"    median memory in each third: {', '.join(f'{used:.0f} MB' for used in thirds)}")
        print(f"    {cost:.2f} s of CPU a run, marks and duel included", flush=True)
        marked = [learner.wait_until_told('data-state="current"', ended) for learner in learners]
    if entries:
        waits = ", ".join(in_seconds([entry.result()]) for entry in entries)
        print(f"    each bug had its result after {waits} (target {BUG_TARGET_SECONDS} s)")
    print(f"    after the last run, the marks were up to date after {in_seconds(marked)}")


def report_runs(asked: list[float | None], pytest: float) -> None:
    waits = sorted(wait for wait in asked if wait is not None)
    print(f"    {len(asked) - len(waits)} of {len(asked)} runs lost")
    for name, share in [("half", 0.5), (f"95% (target {CLASS_TARGET}x)", 0.95), ("all", 1)]:
        wait = waits[round(share * (len(waits) - 1))]
        print(f"    {name} within {wait:.2f} s, {wait / pytest:.1f}x")


def in_seconds(waits: list[float | None]) -> str:
    """Give the longest of some waits. None is one that was given up."""
    if None in waits:
        return f"more than {PATIENCE_SECONDS} s"
    return f"{max(wait or 0 for wait in waits):.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, choices=range(1, 61), default=15, metavar="N")
    parser.add_argument("--learners", type=int, choices=range(1, 501), default=60, metavar="N")
    parser.add_argument("--duel", action="store_true")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Both sides may keep their bytecode.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = "".join(f"Learner {number},{number}\n" for number in range(options.learners))
        files.write(folder / "roster.csv", f"Name,ID\n{rows}")
        course = 'format_version = 1\nroster = "roster.csv"\n'
        files.write(
            folder / "course.toml", course + ("[lab]\nduel = true\n" if options.duel else "")
        )
        serve = ["serve", "--lab=lab", f"--kata={KATA.name}", "--course=course.toml", "--port=0"]
        with subprocess.Popen([*BUGKATA, *serve], cwd=folder, stdout=subprocess.PIPE) as server:
            try:
                if not (server.stdout and server.stdout.readline()):
                    sys.exit("The lab did not start.")
                links = csv.DictReader(files.read_text(folder / "lab" / "links.csv").splitlines())
                learners = [Learner(row["link"]) for row in links]
                pytest = alone(learners[0], folder / "plain")
                with ThreadPoolExecutor(2 * cores()) as threads:
                    duellists = list(threads.map(Learner.finish, learners if options.duel else []))
                together(learners, duellists, options.minutes, psutil.Process(server.pid), pytest)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
