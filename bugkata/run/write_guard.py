"""Where there is no sandbox: having Python refuse to change files outside one folder.

It stops the accidents of mutants. It does not see into C libraries or child processes.
"""

import errno
import os
import sys
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_DEVICES = ("/dev/", "\\\\.\\pipe\\", "\\\\.\\nul")
# For each audit event, the places of the paths that it changes among its arguments.
_CHANGES = {
    **dict.fromkeys(["os.remove", "os.rmdir", "os.mkdir", "os.truncate", "shutil.rmtree"], (0,)),
    **dict.fromkeys(["open", "os.chmod", "os.chown", "os.utime", "sqlite3.connect"], (0,)),
    **{"os.rename": (0, 1), "os.link": (0, 1), "os.symlink": (1,)},
}


def install(folder: Path) -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event not in _CHANGES or (event == "open" and not args[2] & _WRITING):
            return
        for path in (args[place] for place in _CHANGES[event]):
            if not isinstance(path, int) and not _may_change(os.fsdecode(path), folder):
                raise PermissionError(errno.EACCES, "audit allows no change there", path)

    sys.addaudithook(audit)


def _may_change(path: str, folder: Path) -> bool:
    is_device = path == os.devnull or path.startswith(_DEVICES)
    return is_device or Path(os.path.realpath(path)).is_relative_to(folder)
