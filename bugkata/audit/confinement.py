"""Confining an audit. A mutant has its safety checks knocked out, so it gets no more reach than
the tests need: bubblewrap where that works, Landlock on other Linux, and else the guard alone.
"""

import contextlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from bugkata.isolate.pool import Pool
from bugkata.isolate.sandbox import read_only
from bugkata.isolate.system import FORKS
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.engine.baseline import Baseline
    from bugkata.run.messages import StagedSuite
    from bugkata.run.runner import Run

PERMISSIONS = ("network", "processes")

_TESTS_SHOWN = 10
_TRIES_IF_UNSEEN = 10
"""How often a test must fail confined, if nothing was seen to stop it."""
_PORTS_THAT_LINUX_PICKS = Path("/proc/sys/net/ipv4/ip_local_port_range")
_NEEDS = {
    "network": "reach a server that they have not started",
    "processes": "start processes, which this system cannot confine",
}
_WAYS = {
    "bubblewrap": "Under bubblewrap, the tests could change only a copy of the project.",
    "landlock": "Under Landlock, the tests could change only a copy of the project.",
    "python": "There is no working bubblewrap or Landlock here. Python refused the tests any "
    "change outside a copy of the project, but it cannot stop a C library or a child process.",
}


def open_pool(jobs: int, paths: Iterable[Path] = (), allow: Collection[str] = ()) -> Pool:
    """Start hosts in the user's own environment. `paths` are those that the user has named."""
    return Pool(jobs, sandbox=read_only([Path.cwd(), *paths], "network" in allow), at_home=True)


def confined(pool: Pool, suite: "StagedSuite", allow: Collection[str]) -> "StagedSuite":
    """Give a suite the strictest confinement that this system has."""
    from bugkata.isolate import landlock
    from bugkata.isolate.guard import Confinement

    network, processes = (permission in allow for permission in PERMISSIONS)
    listening = None if network else _listening()
    if pool.sandbox:
        return suite._replace(confinement=Confinement("bubblewrap", network, True, listening))
    if FORKS and landlock.confines_files():
        processes = processes or network or landlock.confines_network()
        return suite._replace(confinement=Confinement("landlock", network, processes, listening))
    # Python refuses a write through a link. A child process, or git's C library, would make it.
    links = {name: to for name, to in (suite.links or {}).items() if Path(name).name != ".git"}
    return suite._replace(
        confinement=Confinement("python", network, processes, listening),
        links=None if processes else links,
    )


def with_own_ports(pool: Pool, suite: "StagedSuite") -> "StagedSuite":
    """Landlock knows a server only by its port, so run the tests to see which ports they serve."""
    from bugkata.run.messages import Request
    from bugkata.run.runner import Runner
    from bugkata.source.subject import Variant

    confinement = suite.confinement
    if not confinement or confinement.by != "landlock" or confinement.network:
        return suite
    [run] = Runner(pool, suite).run([Request(Variant())])
    ports = set(run.ports)
    if ports:
        first, last = map(int, _PORTS_THAT_LINUX_PICKS.read_bytes().split())
        ports.update(range(first, last + 1))
    ports -= confinement.listening or set()
    return suite._replace(confinement=confinement._replace(ports=frozenset(ports)))


def require_reach(baseline: "Baseline") -> None:
    """Stop if some tests pass on the user's own code only when they are given more reach."""
    from bugkata.run.messages import SESSION_END, Request
    from bugkata.run.runner import Runner

    suite, reference = baseline.suite.staged, baseline.reference
    confinement = suite.confinement
    if not confinement or (confinement.network and confinement.processes):
        return
    needs = {blocked.need for stopped in reference.blocked.values() for blocked in stopped}
    needs.discard("files")
    failed = [key for key, test in reference.tests.items() if test.status != "passed"]
    if not needs:  # Nothing is seen of a C library's connection, but the test's failure.
        failed = [key for key in failed if reference.tests[key].status != "skipped"]
    unloaded = [file for file in reference.unrun.values() if needs or file.status == "broken"]
    is_whole = bool(unloaded or reference.refusal or reference.ended.failed)
    if not (failed or is_whole):
        return

    # A test that hangs by itself would hang again, unless it was waiting for a server.
    left_out = frozenset(key for key in reference.stopped if key not in reference.blocked)
    request = Request(baseline.subject.reference, left_out, None if is_whole else failed)
    free = suite._replace(
        confinement=confinement._replace(network=True, processes=True, ports=None)
    )
    with open_pool(1, [Path(suite.origin)], PERMISSIONS) as pool:
        [when_free] = Runner(pool, free).run([request])
    cured = _passed(when_free) - _passed(reference)
    # A test may have passed there by luck, or for running alone. Then it passes confined too.
    was_seen_blocked = cured <= reference.blocked.keys()
    for _ in range(1 if was_seen_blocked else _TRIES_IF_UNSEEN):
        if not cured:
            return
        [again] = baseline.runner.run([request])
        cured -= _passed(again)
    if cured:
        ids = [
            baseline.suite.shown(test.id) for key, test in when_free.tests.items() if key in cured
        ]
        names = ids or (["the end of pytest's session"] if SESSION_END in cured else [])
        raise Problem(_refusal(names, sorted(needs) or ["network"]))


def sentence(suite: "StagedSuite") -> str:
    """Say for the report which way held."""
    confinement = suite.confinement
    assert confinement
    if confinement.network:
        return f"{_WAYS[confinement.by]} The network was open to them."
    return f"{_WAYS[confinement.by]} The network was closed, but for their own servers."


def _passed(run: "Run") -> set[str]:
    from bugkata.run.messages import SESSION_END

    passed = {key for key, test in run.tests.items() if test.status == "passed"}
    return passed if run.ended.failed or run.refusal else passed | {SESSION_END}


def _refusal(tests: list[str], needs: list[str]) -> str:
    shown = tests[:_TESTS_SHOWN]
    if len(tests) > len(shown):
        shown.append(f"and {len(tests) - len(shown)} more")
    what = " and ".join(_NEEDS[need] for need in needs)
    options = " ".join(f"--allow {need}" for need in needs)
    setting = ", ".join(f'"{need}"' for need in needs)
    return "\n".join(
        [
            f"No mutant was tried, because these tests {what}:",
            *(f"  {test}" for test in shown),
            "Mutants could do the same, with their safety checks knocked out. If that can do no "
            f"harm, give {options}, or put allow = [{setting}] under [tool.bugkata] in "
            "pyproject.toml. Otherwise name the other tests with --tests.",
        ]
    )


def _listening() -> frozenset[int] | None:
    """Give the ports of this machine's servers. On macOS only root may know them."""
    import psutil

    if FORKS:  # This is far quicker than psutil, which looks into every process.
        tables = [Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6")]
        rows = [
            row.split() for t in tables if t.exists() for row in t.read_bytes().splitlines()[1:]
        ]
        return frozenset(int(row[1][-4:], 16) for row in rows if row[2].endswith(b":0000"))
    with contextlib.suppress(psutil.Error):
        servers = [end for end in psutil.net_connections() if not end.raddr]
        return frozenset(server.laddr.port for server in servers if server.laddr)
    return None
