"""Running one suite against one module after another, inside a host."""

import gc
import importlib
from pathlib import Path
from typing import Any

from bugkata.isolate.scratch import Scratch
from bugkata.isolate.supervisor import supervise
from bugkata.run import seeding
from bugkata.run.messages import Outcome, Request, Run, Setting, statuses
from bugkata.run.session import Session, suite_text
from bugkata.run.sharing import Attempt, Collector
from bugkata.support import limits


class Runner:
    def __init__(self, setting: Setting, folder: Path) -> None:
        self.setting = setting
        self.scratch = Scratch(folder, setting["files"])
        self._collector: Collector | None = None
        self._may_share = True
        if "hypothesis" in suite_text(setting):
            for name in ("hypothesis.strategies", "hypothesis.stateful"):
                importlib.import_module(name)
            seeding.fix_hypothesis(shrink=False)
            gc.freeze()

    def run(self, request: Request) -> Run:
        """Run every test. After one that hangs or crashes, start again without it."""
        if "share" in request and self._may_share and not self._collector:
            self._start_sharing(request)
        stopped: dict[str, Outcome] = {}
        again = request.copy()
        while True:
            run, step = _read(*self._attempt(again))
            if step:
                stopped[step] = run["tests"][step]
            if not step or step in request.get("stop_on", []):
                break
            if len(stopped) >= limits.STOPS:
                if "seconds" not in request:
                    run["broken"][""] = f"{limits.STOPS} tests hang or crash. Mend them first."
                break
            again["left_out"] = [*request["left_out"], *stopped]
            if len(stopped) >= limits.PATIENT_STOPS and "seconds" not in request:
                again["trusted"] = list(run["tests"])
        for step, outcome in stopped.items():
            if "::" in step:
                run["tests"][step] = outcome
            else:
                run["tests"].pop(step, None)
                run["broken"][step] = f"importing it {outcome['reason']}"
        run["stopped"] = list(stopped)
        return run

    def close(self) -> None:
        if self._collector:
            self._collector.close()
            self._collector = None

    def _start_sharing(self, request: Request) -> None:
        proof = request["share"]
        self.scratch.restore()
        self._collector = Collector(self.setting, self.scratch, request)
        trial = Request(source=proof["source"], left_out=request["left_out"])
        attempt = self._collector.attempt(trial)
        if not attempt or statuses(_read(*attempt)[0]) != proof["statuses"]:
            self._may_share = False
            self.close()

    def _attempt(self, request: Request) -> Attempt:
        self.scratch.restore()
        if self._collector and "share" in request:
            if attempt := self._collector.attempt(request):
                return attempt
            self.scratch.restore()
        return supervise(
            lambda journal: Session(self.setting, self.scratch.root, request, journal).run_afresh(),
            self.scratch.output,
        )


def _read(events: list[list[Any]], complaint: str) -> tuple[Run, str]:
    """Turn a journal into a run. Also give the test or file that was stopped, if one was."""
    run = Run(tests={}, broken={}, stopped=[])
    step = name = ""
    for kind, *details in events:
        if kind == "begin":
            step, name = details
        elif kind == "test":
            run["tests"][details[0]] = details[1]
        elif kind == "broken":
            run["broken"].setdefault(*details)
        elif kind == "trace":
            run["trace"] = details[0]
        elif kind == "seen":
            run["seen"] = details[0]
    if complaint and step:
        run["tests"][step] = Outcome(id=name, status="stopped", reason=complaint, seconds=0)
    elif complaint:
        run["broken"][""] = f"Loading the module or conftest.py {complaint}."
    return run, step if complaint else ""
