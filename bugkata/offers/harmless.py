"""Keeping varied calls from acting on the world, since nobody has read their arguments."""

import asyncio
import os
import sys
import time
from functools import cache
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_EFFECTS = (
    *("os.chdir", "os.chflags", "os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove"),
    *("os.rename", "os.rmdir", "os.setxattr", "os.symlink", "os.truncate", "os.utime", "shutil."),
    *("os.exec", "os.fork", "os.kill", "os.posix_spawn", "os.spawn", "os.startfile", "os.system"),
    *("os.putenv", "os.unsetenv", "signal.", "sqlite3.connect", "subprocess."),
    *("socket.bind", "socket.connect", "socket.get", "socket.send", "socket.set"),
    *("syslog.", "webbrowser.", "winreg.", "_winapi.", "builtins.input", "builtins.breakpoint"),
)
_LONGEST_SLEEP = 0.25
_SLEEP, _ASYNC_SLEEP = time.sleep, asyncio.sleep


class Refused(BaseException):
    """Raised in place of an effect. It is not an Exception, so that little code swallows it."""


class Guard:
    """Refuses writes, processes, connections and long sleeps within a `with` block.

    It guards against accidents, through Python's audit events. It is no sandbox.
    """

    def __init__(self) -> None:
        self.refusals = 0
        self._on = False
        sys.addaudithook(self._audit)

    def __enter__(self) -> None:
        self._on = True
        vars(time)["sleep"], vars(asyncio)["sleep"] = self._sleep, self._async_sleep

    def __exit__(self, kind: object, *_: object) -> bool:
        """End the block quietly if it was refused something. `refusals` tells."""
        self._on = False
        vars(time)["sleep"], vars(asyncio)["sleep"] = _SLEEP, _ASYNC_SLEEP
        return kind is Refused

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._on:
            return
        # A number in place of a path is one of this process's own files.
        writes = event == "open" and (args[2] & _WRITING or isinstance(args[0], int))
        if writes or event.startswith(_EFFECTS):
            self._refuse(event)

    def _sleep(self, seconds: float) -> None:
        """Skip a short sleep."""
        if seconds > _LONGEST_SLEEP:
            self._refuse("sleep")

    async def _async_sleep(self, delay: float, result: object = None) -> object:
        self._sleep(delay)
        return await _ASYNC_SLEEP(0, result)

    def _refuse(self, effect: str) -> None:
        self.refusals += 1
        raise Refused(effect)


@cache
def guard() -> Guard:
    """Give this process's one guard. Python cannot remove an audit hook."""
    return Guard()
