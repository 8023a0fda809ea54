"""What `mine` tells an instructor."""

import shlex
from pathlib import Path

from bugkata.classroom.mining.miner import Yield
from bugkata.support.terminal import count, plain, some, wrap


def text(result: Yield, out: Path, kata_name: str) -> str:
    lines = [f"Read {count(result.programs, 'program')}."]
    if result.bugs:
        having = sum(number for _, number in result.bugs)
        lines[0] += f" {out} holds {count(len(result.bugs), 'bug')}, which {having} of them have."
        lines += ["", *(wrap(f"{bug.id}: {bug.title}", f"{n:>5}  ") for bug, n in result.bugs)]
    else:
        lines[0] += " None gives a new bug, so nothing was written."
    known = [f"{bug.id} ({number})" for bug, number in result.known]
    left_out = {
        "do not load, or stop their process": result.unloaded,
        "have a fault that any call catches": result.blatant,
        "go wrong in no way that a steady test shows": result.unproven,
        "have rarer faults (--most takes more)": result.rarer,
        "hold no program": result.absent,
    }
    notes = [
        f"Left out, as they {why}: {len(who)} ({some(sorted(who))})"
        for why, who in left_out.items()
        if who
    ]
    notes += [f"Known bugs that programs behave just like: {', '.join(known)}"] * bool(known)
    if faultless := sorted(result.faultless):
        notes.append(f"No fault was found in {len(faultless)}: {', '.join(faultless)}")
    lines += ["", *(wrap(note, rest="  ") for note in notes)] if notes else []
    if result.bugs:
        warning = (
            "Each bug is a learner's code. Read it before you use it: `verify` and `grade` run it "
            "outside the sandbox. Comments and learners' names were taken out; look for any other."
        )
        command = shlex.join(["bugkata", "verify", kata_name, "--bugs", str(out)])
        lines += ["", wrap(warning), "", f"Then:\n  {command}"]
    return plain("\n".join(lines))
