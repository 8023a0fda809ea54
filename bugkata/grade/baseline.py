"""Deciding which tests are valid, and what they catch on any other module."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bugkata.isolate.pool import Pool, Report
from bugkata.kata.manifest import Kata
from bugkata.run import disguise
from bugkata.run.messages import Proof, Request, Run, file_of, function_of, statuses
from bugkata.suite.staging import Suite
from bugkata.support import limits
from bugkata.support.problem import Problem

_DICE = re.compile(r"\b(random|secrets|uuid|urandom)\b")
# Clocks, threads and written files, which no seed can fix.
_CLOCK = re.compile(
    r"\b(time|time_ns|monotonic|perf_counter|process_time|now|utcnow|today|getpid|id|gettempdir"
    r"|write|write_text|write_bytes|touch|mkdir)(_ns)?\("
    r"|\b(threading|concurrent|multiprocessing)\b|[\"']/tmp\b"
)
_REPEATS = 12
_CONFIRMATIONS = 2

_LEFT_OPEN = (
    "It relies on something that the rules leave open, on which correct solutions differ. "
    "The specification lists those things."
)
_VARIES = "Its outcome varies from run to run on the corrected {0}. Take chance and time out of it."
_PEEKS = (
    "It fails on a harmlessly edited copy of the corrected {0}, so it depends on the source text "
    "or on chance. Test what the calls return."
)


@dataclass
class Verdict:
    id: str
    status: Literal["valid", "invalid", "skipped"]
    reason: str | None = None
    wrong: bool = False
    """It fails on every correct module."""


class Baseline:
    """The suite's runs on correct modules. Tests are named by their keys."""

    def __init__(self, pool: Pool, kata: Kata, suite: Suite) -> None:
        self.pool, self.kata, self.suite = pool, kata, suite
        self._salt = suite.digest()
        self._noun = "board" if "Board" in kata.class_name else "module"
        self.left_out: list[str] = []
        self.reference, others = self._run_on_correct_modules()
        self.verdicts = self._judge(others)
        times = {key: outcome["seconds"] for key, outcome in self.reference["tests"].items()}
        slowest = max(times.values())
        self._seconds = {
            patience: {
                k: round(patience * limits.on_variant(t, slowest), 2) for k, t in times.items()
            }
            for patience in (1, 2)
        }
        ran = {k: v for k, v in statuses(self.reference).items() if k not in self.left_out}
        self._proof = Proof(source=self._disguised(kata.fixed), statuses=ran)
        text = "\n".join(suite.setting["files"].values())
        self._uses_clock = bool(_CLOCK.search(text))
        self._repeats = _REPEATS if self._uses_clock or _DICE.search(text) else 0

    @property
    def valid(self) -> list[str]:
        return [key for key, verdict in self.verdicts.items() if verdict.status == "valid"]

    def request(self, source: str, patience: Literal[1, 2] = 1) -> Request:
        return Request(
            source=self._disguised(source),
            left_out=self.left_out,
            seconds=self._seconds[patience],
            share=self._proof,
        )

    def run_with_controls(self, sources: Sequence[str], report: Report) -> list[Run]:
        """Run faulty modules, and in the same batch the controls that settle validity."""
        requests = list(map(self.request, sources))
        # The controls come last, to show up a test that starts to fail after so many runs.
        for seed in range(1, self._repeats + 1):
            requests.append({**self.request(self.kata.fixed, patience=2), "seed": seed})
        requests.append(self.request(disguise.control(self.kata.fixed, self._salt), patience=2))
        runs = self.pool.run(self.suite.setting, requests, report)
        *repeats, control = runs[len(sources) :]
        for run, reason in [*((run, _VARIES) for run in repeats), (control, _PEEKS)]:
            for key in self.valid:
                if _objection(key, run) is not None:
                    self.verdicts[key] = Verdict(
                        self.verdicts[key].id, "invalid", reason.format(self._noun)
                    )
        return runs[: len(sources)]

    def killed(self, sources: Sequence[str], report: Report) -> list[bool]:
        stop_on = [] if self._uses_clock else self.valid
        requests: list[Request] = [{**self.request(each), "stop_on": stop_on} for each in sources]
        runs = self.pool.run(self.suite.setting, requests, report)
        return [bool(catchers) for catchers in self.catchers(sources, runs)]

    def catchers(self, sources: Sequence[str], runs: Sequence[Run]) -> list[list[str]]:
        """List the valid tests that fail in each run. Any that reads a clock must do it again."""
        found = [self.failing(run) for run in runs]
        for _ in range(_CONFIRMATIONS if self._uses_clock else 0):
            caught = [number for number, keys in enumerate(found) if keys]
            again = self.pool.run(self.suite.setting, [self.request(sources[n]) for n in caught])
            for number, run in zip(caught, again, strict=True):
                found[number] = [key for key in self.failing(run) if key in found[number]]
        return found

    def failing(self, run: Run) -> list[str]:
        valid = self.valid
        failed = {key for key in valid if _import_error(key, run) is not None}
        for key, outcome in run["tests"].items():
            if outcome["status"] in ("failed", "stopped"):
                failed.update(
                    [key] if key in self.verdicts else self._stand_ins(key, outcome["id"])
                )
        return [key for key in valid if key in failed]

    def _stand_ins(self, key: str, test_id: str) -> list[str]:
        """Match a case of a function whose number of cases depends on the module."""
        cases = [case for case in self.verdicts if function_of(case) == function_of(key)]
        same = [case for case in cases if self.reference["tests"][case]["id"] == test_id]
        all_valid = all(self.verdicts[case].status == "valid" for case in cases)
        return same or (cases[:1] if all_valid else [])

    def _disguised(self, source: str) -> str:
        return disguise.scramble(source, self._salt)

    def _run_on_correct_modules(self) -> tuple[Run, list[Run]]:
        """Repeat until all leave out the same tests, for one may affect those after it."""
        requests = [
            Request(source=self._disguised(source), left_out=self.left_out, explain=True, hide=True)
            for source in [self.kata.fixed, *self.kata.solutions]
        ]
        requests[0].update({"trace": True, "hide": False})
        runs = self.pool.run(self.suite.setting, requests)
        while len({frozenset(run["stopped"]) for run in runs}) > 1 and "" not in runs[0]["broken"]:
            self.left_out += sorted({step for run in runs for step in run["stopped"]})
            earlier, runs = runs, self.pool.run(self.suite.setting, requests)
            for old, new in zip(earlier, runs, strict=True):
                new["tests"] = old["tests"] | new["tests"]
                new["broken"] = old["broken"] | new["broken"]
        self.left_out += runs[0]["stopped"]
        return runs[0], runs[1:]

    def _judge(self, others: list[Run]) -> dict[str, Verdict]:
        tests, broken = self.reference["tests"], self.reference["broken"]
        if "" in broken:
            raise Problem(f"The suite cannot be run. {broken['']}")
        if not tests and broken:
            faults = "\n".join(f"{self.suite.shown(file)}: {why}" for file, why in broken.items())
            raise Problem(f"No test could be loaded. Correct this and try again.\n{faults}")
        if not tests:
            advice = "A test is a function whose name starts with test_, or such a method."
            raise Problem(
                "\n".join(
                    [
                        f"No tests were found. {advice}",
                        *(notice.text for notice in self.suite.warnings),
                    ]
                )
            )
        order = {file: number for number, file in enumerate(self.suite.setting["tests"])}
        keys = sorted(tests, key=lambda key: order.get(file_of(key), 0))
        return {key: self._verdict(key, others) for key in keys}

    def _verdict(self, key: str, others: list[Run]) -> Verdict:
        outcome = self.reference["tests"][key]
        name, reason = self.suite.shown(outcome["id"]), outcome["reason"]
        objections = [text for run in others if (text := _objection(key, run)) is not None]
        if outcome["status"] == "skipped":
            return Verdict(name, "skipped", reason)
        if outcome["status"] == "stopped":
            return Verdict(name, "invalid", f"It {reason}.")
        if outcome["status"] == "failed" and objections and not _is_open(reason, objections[0]):
            reason = f"It fails on the corrected {self._noun}.\n{reason}"
            return Verdict(name, "invalid", reason, wrong=True)
        if outcome["status"] == "failed" or objections:
            return Verdict(name, "invalid", f"{_LEFT_OPEN}\n{reason or objections[0]}")
        return Verdict(name, "valid")


def _is_open(one: str, other: str) -> bool:
    """Tell whether a test that fails on two correct modules asks what the rules do not decide."""
    if re.search(r"has no attribute '_|Regex pattern did not match", one):
        return True
    seen = [re.findall(r"^(?:assert |AssertionError: ).*", text, re.M)[:1] for text in (one, other)]
    return all(seen) and seen[0] != seen[1]


def _import_error(key: str, run: Run) -> str | None:
    for place, why in run["broken"].items():
        if not place or key.startswith(f"{place}::"):
            return why
    return None


def _objection(key: str, run: Run) -> str | None:
    """Say why a test does not pass in a run, or give None if it does."""
    if (why := _import_error(key, run)) is not None:
        return why
    outcome = run["tests"].get(key)
    if outcome is None:
        return "Its cases differ from one to the other."
    return None if outcome["status"] == "passed" else outcome["reason"]
