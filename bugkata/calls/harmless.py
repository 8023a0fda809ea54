"""Keeping varied calls from acting on the world: nobody has read their arguments."""

import os
import sys
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_EFFECTS = (
    *("os.chdir", "os.chflags", "os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove"),
    *("os.rename", "os.rmdir", "os.setxattr", "os.symlink", "os.truncate", "os.utime", "shutil."),
    *("os.exec", "os.fork", "os.kill", "os.posix_spawn", "os.spawn", "os.startfile", "os.system"),
    *("os.putenv", "os.unsetenv", "signal.", "socket.", "sqlite3.connect", "subprocess."),
    *("syslog.", "webbrowser.", "winreg.", "_winapi."),
)


class Refused(BaseException):
    """Raised in place of an effect. It is not an Exception, so that little code swallows it."""


class Guard:
    """Refuses writes, processes and sockets within a `with` block. Make one for each process.

    It guards against accidents, through Python's audit events. It is no sandbox.
    """

    def __init__(self) -> None:
        self.refusals = 0
        self._on = False
        sys.addaudithook(self._audit)

    def __enter__(self) -> None:
        self._on = True

    def __exit__(self, kind: object, *_: object) -> bool:
        """End the block quietly if it was refused something. `refusals` tells."""
        self._on = False
        return kind is Refused

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._on:
            return
        # A number in place of a path is one of this process's own files.
        writes = event == "open" and (args[2] & _WRITING or isinstance(args[0], int))
        if writes or event.startswith(_EFFECTS):
            self.refusals += 1
            raise Refused(event)
