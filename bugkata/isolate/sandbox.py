"""Ways to start a host that keep untrusted code away from the machine."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bugkata.isolate.pool import PACKAGE, Wrapper, libraries, python
from bugkata.support import limits
from bugkata.support.problem import Problem

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache")
_NOBODY = 65534


def bubblewrap(secrets: Iterable[Path]) -> Wrapper:
    """Show the system's programs and Python's libraries, read-only, and nothing else."""
    program = shutil.which("bwrap")
    own = [f"{sys.base_prefix}/lib", python(), *libraries(), str(PACKAGE)]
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

    def scratch(place: object) -> list[str]:
        return ["--size", str(limits.SCRATCH_BYTES), "--tmpfs", str(place)]

    def wrap(folder: Path) -> list[str]:
        return [
            *(str(program), "--unshare-all", "--die-with-parent", "--new-session"),
            *("--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"),
            *scratch("/dev/shm"),
            *scratch("/tmp"),
            *(word for place in sorted(mounts) for word in mounts[place]),
            *scratch(folder),
            *(word for place in sealed for word in ("--remount-ro", place)),
            *("--chdir", str(folder), "--"),
        ]

    if fault := _fault(wrap) if program else "it is not installed":
        raise Problem(
            f"Learners' code runs under bubblewrap, and here {fault}. On Debian or Ubuntu, "
            "`sudo apt install bubblewrap` gets it; it also needs user namespaces to be allowed. "
            "To run the code with all your own rights instead, give --no-sandbox."
        )
    return wrap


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
        command = [*wrap(Path(folder).resolve()), python(), "-S", "-c", trial, *folders]
        done = subprocess.run(command, env=environment, capture_output=True)
    said = done.stderr.decode(errors="replace").strip()
    return f"it fails ({said[-300:] or done.returncode})" if done.returncode else ""
