"""Ways to start a host that keep untrusted code away from the machine."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bugkata.isolate.launch import PACKAGE, libraries
from bugkata.isolate.pool import Wrapper
from bugkata.isolate.system import native
from bugkata.support import limits
from bugkata.support.problem import Problem

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache")
_NOBODY = 65534
_NO_SANDBOX = "To run the code with all your own rights instead, give --no-sandbox."
_CONTAINER_MARKS = (
    Path("/.dockerenv"),
    Path("/run/.containerenv"),
    Path("/run/secrets/kubernetes.io"),
)
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_IN_A_CONTAINER = """\
It needs user namespaces, and this is a container. Docker's seccomp filter refuses them, so no
AppArmor profile helps here. Run bugkata outside the container, or in a virtual machine."""
_UNDER_APPARMOR = """\
It needs user namespaces, which AppArmor restricts here, as on Ubuntu 24.04. Ubuntu's own profile
allows them to bubblewrap, and not to the programs that it starts. Load it so:
  sudo apt install apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
_ELSEWHERE = """\
It needs user namespaces. Ask whoever runs this machine to allow them to ordinary users:
`sysctl user.max_user_namespaces` must not be 0. A container may refuse them all the same."""


@dataclass(frozen=True)
class _Bubblewrap:
    program: str
    mounts: list[str]
    sealed: list[str]
    sized: bool
    """Scratch folders have a limit. Versions before 0.7, and setuid builds, cannot set one."""

    def __call__(self, folder: Path) -> list[str]:
        scratch = ["--size", str(limits.SCRATCH_BYTES), "--tmpfs"] if self.sized else ["--tmpfs"]
        return [
            *(self.program, "--unshare-all", "--die-with-parent", "--new-session"),
            *("--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"),
            *(*scratch, "/dev/shm", *scratch, "/tmp"),
            *self.mounts,
            *(*scratch, str(folder)),
            *(word for place in self.sealed for word in ("--remount-ro", place)),
            *("--chdir", str(folder), "--"),
        ]


def bubblewrap(secrets: Iterable[Path], way_out: str = _NO_SANDBOX) -> Wrapper:
    """Show the system's programs and Python's libraries, read-only, and nothing else.

    If there can be no sandbox, the message that says why ends with `way_out`.
    """
    if sys.platform != "linux":
        raise Problem(f"The sandbox for learners' code needs Linux, or WSL on Windows. {way_out}")
    program = shutil.which("bwrap")
    if not program:
        raise Problem(
            "Learners' code runs under bubblewrap, and here it is not installed. On Debian or "
            f"Ubuntu, `sudo apt install bubblewrap` gets it. {way_out}"
        )
    mounts, sealed = _mounts(secrets)
    for sized in (True, False):
        wrap = _Bubblewrap(program, mounts, sealed, sized)
        if not (fault := _fault(wrap)):
            return wrap
    raise Problem(
        f"Learners' code runs under bubblewrap, and here {fault}.\n{_remedy()}\n{way_out}"
    )


def _remedy() -> str:
    """Say how to get user namespaces. A container shows its host's AppArmor, so it comes first."""
    if any(map(os.path.exists, _CONTAINER_MARKS)):
        return _IN_A_CONTAINER
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_bytes().strip() == b"1":
        return _UNDER_APPARMOR
    return _ELSEWHERE


def read_only(needed: Iterable[Path], network: bool) -> Wrapper | None:
    """Show the whole machine read-only, with a private /tmp. Give None without bubblewrap.

    Without `network`, each host has its own loopback, and its own /run, where servers keep their
    sockets. Of the real /tmp and /run, only the folders that hold `needed` paths are shown.
    """
    program = shutil.which("bwrap") if sys.platform == "linux" else None
    if not program:
        return None
    programs = [sys.executable, *sys.path, *os.get_exec_path()]
    paths = [*needed, PACKAGE, *map(Path, programs)]
    paths = [form for path in paths for form in (path.absolute(), path.resolve())]
    private = list(filter(os.path.isdir, ["/tmp"] if network else ["/tmp", "/run"]))
    tops = {str(top) for path in paths if str((top := Path(*path.parts[:3])).parent) in private}

    def wrap(folder: Path) -> list[str]:
        return [
            *(program, "--ro-bind", "/", "/", "--unshare-pid", "--die-with-parent"),
            *("--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"),
            *([] if network else ["--unshare-net"]),
            *(word for place in private for word in ("--tmpfs", place)),
            *(word for top in sorted(tops) for word in ("--ro-bind-try", top, top)),
            *("--bind", str(folder), str(folder), "--chdir", str(folder), "--"),
        ]

    return None if _fault(wrap) else wrap


def reading(sandbox: Wrapper | None, folder: Path) -> list[str]:
    """Give the words that start a program which sees one folder, read-only, and no environment."""
    if sandbox is None:
        return []
    assert isinstance(sandbox, _Bubblewrap)
    *words, end = sandbox(folder.with_name("scratch"))
    return [
        *words,
        "--ro-bind",
        str(folder),
        "/tmp/shown",
        "--chdir",
        "/tmp/shown",
        "--clearenv",
        end,
    ]


def _mounts(secrets: Iterable[Path]) -> tuple[list[str], list[str]]:
    """Give the arguments that show and cover files, and the places to make read-only."""
    own = [f"{sys.base_prefix}/lib", native.python(), *libraries(), str(PACKAGE)]
    shown = {Path(path) for path in [*_SYSTEM, *own] if Path(path).exists()}
    mounts = {path: ["--ro-bind", str(path), str(path)] for path in shown}
    sealed = ["/", "/dev"]
    # A secret needs covering only if it lies inside something that is shown.
    answers = [PACKAGE / "data", *(Path(folder, "bugkata", "data") for folder in libraries())]
    for secret in [Path.home(), *answers, *secrets]:
        for path in shown:
            if secret.exists() and secret.resolve().is_relative_to(path.resolve()):
                place = path / secret.resolve().relative_to(path.resolve())
                cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
                if mounts.setdefault(place, [*cover, str(place)])[0] == "--tmpfs":
                    sealed.append(str(place))
    return [word for place in sorted(mounts) for word in mounts[place]], sealed


def as_nobody() -> Wrapper | None:
    """For root in a container that has no namespaces: run as a user who owns nothing."""
    program = shutil.which("setpriv")

    def wrap(folder: Path) -> list[str]:
        os.chown(folder, _NOBODY, _NOBODY)
        identity = [f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
        return [str(program), *identity, "--no-new-privs", "--"]

    return wrap if program and os.geteuid() == 0 and not _fault(wrap) else None


def _fault(wrap: Wrapper) -> str:
    """Try a wrapper, and say what is wrong with it."""
    trial = "import os, sys; [os.listdir(folder) for folder in sys.argv[1:]]"
    folders = [str(PACKAGE), *filter(os.path.isdir, libraries())]
    environment = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    with tempfile.TemporaryDirectory(prefix="bugkata-") as folder:
        command = [*wrap(Path(folder).resolve()), native.python(), "-S", "-c", trial, *folders]
        done = subprocess.run(command, env=environment, capture_output=True)
    said = done.stderr.decode(errors="replace").strip()
    return f"it fails ({said[-300:] or done.returncode})" if done.returncode else ""
