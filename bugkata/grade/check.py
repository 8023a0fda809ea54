"""Judging a learner's board: which inherited defects remain, and what else is wrong."""

import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.suite.gather import Gathered
from bugkata.support import files
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.calls.comparer import Comparer, Finding
    from bugkata.isolate.journal import Journal
    from bugkata.isolate.pool import Pool


@dataclass
class Check:
    source: str
    remaining: list[Bug]
    findings: "list[Finding]"
    message: str | None
    """Why the board could not be examined to the end."""

    @property
    def correct(self) -> bool:
        return not (self.remaining or self.findings or self.message)


def check(pool: "Pool", kata: Kata, path: Path, thorough: bool = True) -> Check:
    """Unless `thorough`, search for other faults only once every inherited defect is gone."""
    if not path.is_file():
        raise Problem(f"There is no file {path}. Name the {kata.module}.py that you want checked.")
    gathered = Gathered()
    gathered.add(path)
    gathered.add_neighbours([path.parent])
    source = files.decode(gathered.files.pop(path))
    call = {
        "kata": kata.for_compare(),
        "source": source,
        "helpers": {
            str(file.relative_to(path.parent)): data.decode("latin-1")
            for file, data in gathered.files.items()
        },
        "thorough": thorough,
        "probes": {bug.id: bug.probe for bug in kata.inherited},
        "witnesses": [(bug.rule, bug.witness) for bug in kata.bugs if bug.witness],
    }
    [(events, complaint)] = pool.call("bugkata.grade.check:examine", [call])
    told: dict[str, list[Any]] = {"ready": [], "mended": [], "finding": [], "unfit": []}
    for kind, detail in events:
        told[kind].append(detail)
    if not told["ready"]:
        raise Problem(f"The kata itself is faulty: it {complaint}. Run: bugkata verify")
    complaint = complaint or "".join(told["unfit"])
    order = list(kata.rules)
    return Check(
        source=source,
        remaining=[bug for bug in kata.inherited if bug.id not in told["mended"]],
        findings=sorted(
            told["finding"], key=lambda each: [*order, each["rule"]].index(each["rule"])
        ),
        message=f"{path.name} {complaint}." if complaint else None,
    )


def examine(
    journal: "Journal",
    kata: dict[str, Any],
    source: str,
    helpers: dict[str, str],
    thorough: bool,
    probes: dict[str, str],
    witnesses: list[list[str]],
) -> None:
    """In a child: try the board."""
    import tempfile

    from bugkata.calls.comparer import Comparer, Finding
    from bugkata.run import guards, seeding

    comparer = Comparer(kata, journal)
    # A fault in the kata's own scenarios must not be blamed on the board.
    journal.add("ready", thorough and len(comparer.recordings))
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    for name, text in helpers.items():
        files.write(folder / name, text.encode("latin-1"))
    sys.path.append(str(folder))
    guards.close_input()
    seeding.replace_entropy()
    if unfit := _unfit(comparer, source):
        journal.add("unfit", unfit)
        return
    gone = [defect for defect, probe in probes.items() if comparer.passes(source, probe)]
    for defect in gone:
        journal.add("mended", defect)
    if not thorough and len(gone) < len(probes):
        return
    findings = comparer.by_rule(source)
    for rule, witness in witnesses:
        if not findings and not comparer.passes(source, witness):
            findings.append(Finding(rule=rule, witness=witness, message="A known case fails."))
    for finding in findings:
        journal.add("finding", finding)


def _unfit(comparer: "Comparer", source: str) -> str:
    from bugkata.calls.comparer import load

    comparer.beat()
    try:
        module = load(comparer.module, source)
    except SyntaxError as error:
        return f"has a syntax error on line {error.lineno}: {error.msg}. Correct that first"
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == f"{comparer.module}.py"]
        what = traceback.format_exception_only(error)[-1].strip()[:300]
        line = lines[-1] if lines else 1
        return f"cannot be imported: line {line} raises {what}. Correct that first"
    subject = getattr(module, comparer.class_name, None)
    if subject is None:
        return f"has no class {comparer.class_name}. Add it, or choose another kata with --kata"
    wanted = [name for name, part in vars(comparer.subject).items() if callable(part)]
    lacking = [name for name in wanted if not name.startswith("_") and not hasattr(subject, name)]
    return f"lacks the method {'(), '.join(lacking)}(). See the specification" if lacking else ""
