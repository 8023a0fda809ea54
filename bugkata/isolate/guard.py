"""Keeping changed code from acting on the world, through Python's audit events.

The guard stops accidents, and is no sandbox: it sees into neither C libraries nor child processes.
Bubblewrap or Landlock holds those. The guard is on there too, since only it can say what it stops.
"""

import contextlib
import errno
import ipaddress
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from bugkata.isolate import events, landlock

if TYPE_CHECKING:
    import psutil

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each event, the places among its arguments of the paths that it changes.
_CHANGES_CONTENT = {
    **dict.fromkeys(["open", "sqlite3.connect", "os.truncate", "os.utime"], (0,)),
    **dict.fromkeys(["os.chflags", "os.chmod", "os.chown", "os.setxattr"], (0,)),
    "os.link": (0, 1),
}
_CHANGES_NAME = {
    **dict.fromkeys(["os.mkdir", "os.remove", "os.rmdir", "shutil.rmtree"], (0,)),
    **{"os.rename": (0, 1), "os.symlink": (1,)},
}
_CONNECTS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_LOOKS_UP = ("socket.getaddrinfo", "socket.gethostbyname")
_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_STARTS_ON_WINDOWS = ("os.startfile", "_winapi.CreateProcess")
_SIGNALS = ("os.kill", "os.killpg")
_OTHER_EFFECTS = {
    "os": "chdir fork forkpty putenv unsetenv removexattr startfile/2",
    "shutil": "chown copyfile copymode copystat copytree make_archive move unpack_archive",
    "socket": "bind gethostbyaddr gethostname getnameinfo getservbyname getservbyport sethostname",
    "sqlite3": "connect/handle",
    "signal": "pthread_kill",
    "syslog": "closelog openlog setlogmask syslog",
    "webbrowser": "open",
    "builtins": "breakpoint input input/result",
    "winreg": "ConnectRegistry CreateKey DeleteKey DeleteValue DisableReflectionKey "
    "EnableReflectionKey EnumKey EnumValue ExpandEnvironmentStrings LoadKey OpenKey OpenKey/result "
    "PyHKEY.Detach QueryInfoKey QueryReflectionKey QueryValue SaveKey SetValue",
    "_winapi": "CreateFile CreateJunction CreateNamedPipe CreatePipe OpenProcess TerminateProcess",
}
"""By module, the further events that `refusing_everything` refuses."""
_ANY_EFFECT = (
    *(*_CHANGES_CONTENT, *_CHANGES_NAME, *_CONNECTS, *_LOOKS_UP),
    *(*_STARTS, *_STARTS_ON_WINDOWS, *_SIGNALS),
    *(f"{module}.{name}" for module, names in _OTHER_EFFECTS.items() for name in names.split()),
)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
_STREAMS = (os.devnull, "/dev/stdout", "/dev/stderr", "/dev/fd/", "\\\\.\\pipe\\", "\\\\.\\nul")
_LONGEST_SLEEP = 0.25

# What programs say when the sandbox stops them.
_COMPLAINTS = {
    "bubblewrap": (
        *("Read-only file system", "Network is unreachable", "Connection refused"),
        *("Failed to connect", "Could not resolve", "failure in name resolution"),
    ),
    "landlock": ("Permission denied", "Failed to connect", "Could not resolve"),
    "python": (),
}


class Confinement(NamedTuple):
    """What the tests of a user's project, and so its mutants, may reach."""

    by: Literal["bubblewrap", "landlock", "python"]
    network: bool
    """They may reach servers that they have not started."""
    processes: bool
    listening: frozenset[int] | None = None
    """The ports of this machine's other servers, if they are known."""
    ports: frozenset[int] | None = None
    """The only ports that Landlock leaves open, if it closes any."""

    @property
    def has_own_loopback(self) -> bool:
        return self.by == "bubblewrap" and not self.network


class Blocked(NamedTuple):
    need: Literal["files", "network", "processes"]
    what: str
    """It completes a sentence about a test, as in "connects to example.org"."""


class Refused(BaseException):
    """Raised in place of an effect. It is not an Exception, so that little code swallows it."""


class Guard:
    def __init__(self) -> None:
        self.report: Callable[[Blocked], None] = lambda _: None
        """Is told of each thing that the confinement stops."""
        self.report_port: Callable[[int], None] = lambda _: None
        """Is told the ports of the tests' own servers, or 0 for any that the system picks."""
        self.has_children = False
        self.refusals = 0
        """How many effects were refused within `refusing_everything`."""
        self._refuses_everything = False
        self._handlers: dict[str, events.Handler] = {}
        events.listen(dict.fromkeys(_ANY_EFFECT, self._on_effect))

    def confine(self, folder: Path, confinement: Confinement) -> None:
        """Hold this process, and as far as possible its children, to a folder for good."""
        self._folder, self._confinement, self._head = folder, confinement, os.getpid()
        self._own_addresses: set[int | str] = set()
        self._handlers = {
            **dict.fromkeys([*_CHANGES_CONTENT, *_CHANGES_NAME], self._on_change),
            **dict.fromkeys([*_STARTS, *_STARTS_ON_WINDOWS], self._on_start),
            **dict.fromkeys(_SIGNALS, self._on_signal),
        }
        if confinement.by != "python":  # The sandbox can tell a read of a database from a write.
            del self._handlers["sqlite3.connect"]
        if not confinement.network:
            self._handlers |= dict.fromkeys(_CONNECTS, self._on_connect)
            self._handlers |= dict.fromkeys(_LOOKS_UP, self._on_look_up)
            self._handlers["socket.bind"] = self._on_bind
            setattr(socket.socket, "connect_ex", _connect_ex)  # noqa: B010
        if not confinement.processes and (module := sys.modules.get("_posixsubprocess")):
            # multiprocessing starts a new Python this way, which raises no event.
            vars(module)["fork_exec"] = lambda words, *_: self._on_start("", (words[0],))
        if confinement.by == "landlock":
            landlock.restrict([str(folder), *_DEVICES], confinement.ports)

    def read_complaints(self, said: str) -> None:
        """Report what a child process says of being stopped. Nothing else shows that it was."""
        for complaint in _COMPLAINTS[self._confinement.by]:
            if complaint in said:
                self.report(Blocked("files", f'starts a process that says "{complaint}"'))

    @contextlib.contextmanager
    def refusing_everything(self) -> Iterator[None]:
        """Refuse any write, process, connection or long sleep, and skip short sleeps.

        The block ends quietly at a refusal. `refusals` tells.
        """
        import asyncio

        sleep, async_sleep = time.sleep, asyncio.sleep

        def skip(seconds: float) -> None:
            if seconds > _LONGEST_SLEEP:
                self._refuse("sleep")

        async def async_skip(delay: float, result: object = None) -> object:
            skip(delay)
            return await async_sleep(0, result)

        vars(time)["sleep"], vars(asyncio)["sleep"] = skip, async_skip
        self._refuses_everything = True
        try:
            with contextlib.suppress(Refused):
                yield
        finally:
            self._refuses_everything = False
            vars(time)["sleep"], vars(asyncio)["sleep"] = sleep, async_sleep

    def _on_effect(self, event: str, args: tuple[Any, ...]) -> None:
        if self._refuses_everything:
            # A number in place of a path is one of this process's own files.
            if event != "open" or args[2] & _WRITING or isinstance(args[0], int):
                self._refuse(event)
        elif event in self._handlers:
            self._handlers[event](event, args)

    def _refuse(self, effect: str) -> NoReturn:
        self.refusals += 1
        raise Refused(effect)

    def _on_change(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not args[2] & _WRITING:
            return
        for place in _CHANGES_CONTENT.get(event) or _CHANGES_NAME[event]:
            if isinstance(args[place], int) or os.fsdecode(args[place]).startswith(_STREAMS):
                continue
            path = Path(os.fsdecode(args[place]))
            if event in _CHANGES_NAME and path.name != "..":  # A link is changed, not its target.
                path = Path(os.path.realpath(path.parent), path.name)
            else:
                path = Path(os.path.realpath(path))
            if self._may_change(path) or _changes_nothing(event, path):
                continue
            if "__pycache__" not in path.parts:
                self.report(Blocked("files", f"changes a file in {path.parent}"))
            raise PermissionError(errno.EACCES, "audit allows no change there", args[place])

    def _may_change(self, path: Path) -> bool:
        if path.is_relative_to(self._folder) or any(map(path.is_relative_to, _DEVICES)):
            return True
        if sys.platform == "linux" and self._confinement.by == "bubblewrap":
            nearest = next(filter(os.path.exists, [path, *path.parents]))
            return not os.statvfs(nearest).f_flag & os.ST_RDONLY  # The sandbox has its own /tmp.
        return False

    def _on_start(self, event: str, args: tuple[Any, ...]) -> None:
        self.has_children = True
        self.report_port(0)  # The child may be a server.
        if not self._confinement.processes:
            self.report(Blocked("processes", "starts a process"))
            raise PermissionError(errno.EACCES, "audit cannot confine a child process here")

    def _on_signal(self, _: str, args: tuple[Any, ...]) -> None:
        import psutil

        pid, number = abs(args[0]), args[1]
        if not (pid and number and psutil.pid_exists(pid)):
            return
        if pid not in [process.pid for process in self._family()]:
            self.report(Blocked("files", "signals a process that it has not started"))
            raise PermissionError(errno.EPERM, "audit allows no signal to that process")

    def _on_bind(self, _: str, args: tuple[Any, ...]) -> None:
        if args[0].family in (socket.AF_INET, socket.AF_INET6):
            self.report_port(args[1][1])

    def _on_look_up(self, _: str, args: tuple[Any, ...]) -> None:
        host = os.fsdecode(args[0] or "")
        if not _is_local(host) and _address(host) is None:
            self.report(Blocked("network", f"connects to {host}"))
            raise socket.gaierror(socket.EAI_AGAIN, "audit has closed the network")

    def _on_connect(self, _: str, args: tuple[Any, ...]) -> None:
        end, address = args
        if address is None:  # It is connected already.
            return
        if end.family in (socket.AF_INET, socket.AF_INET6):
            host, port = os.fsdecode(address[0]), address[1]
            listening = self._confinement.listening
            if _is_local(host) and self._is_served(port):
                self.report_port(port)
                return
            # Where nothing listens, the connection would be refused in any case.
            if not _is_local(host) or listening is None or port in listening:
                self.report(Blocked("network", f"connects to {host}:{port}"))
        elif isinstance(address, str | bytes):
            name = os.fsdecode(address).replace("\0", "@")
            is_in_reach = name[:1] != "@" and self._may_change(Path(os.path.realpath(name)))
            if is_in_reach or self._is_served(name):
                return
            self.report(Blocked("network", f"connects to {name}"))
        else:
            return
        raise ConnectionRefusedError(errno.ECONNREFUSED, "audit has closed the network")

    def _is_served(self, address: int | str) -> bool:
        """Tell whether the tests, or a process of theirs, have a socket at a port or a name."""
        import psutil

        for process in [] if address in self._own_addresses else self._family():
            with contextlib.suppress(psutil.Error):
                for connection in process.net_connections("all"):
                    own = connection.laddr
                    self._own_addresses.add(getattr(own, "port", str(own)))
        return address in self._own_addresses

    def _family(self) -> "list[psutil.Process]":
        import psutil

        head = psutil.Process(self._head)
        return [head, *head.children(recursive=True)]


@cache
def guard() -> Guard:
    """Give this process's one guard. Python cannot remove an audit hook."""
    return Guard()


def _changes_nothing(event: str, path: Path) -> bool:
    """Tell whether a call fails by itself, so that the code may get its usual error."""
    if event == "os.mkdir":
        return os.path.lexists(path)
    if event in ("open", "sqlite3.connect"):
        return not os.path.lexists(path.parent)
    return event not in ("os.link", "os.rename", "os.symlink") and not os.path.lexists(path)


def _connect_ex(end: socket.socket, address: Any) -> int:
    """Give a refusal by the guard as `connect_ex` gives any other: as a number."""
    try:
        return super(socket.socket, end).connect_ex(address)
    except ConnectionRefusedError:
        return errno.ECONNREFUSED


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_local(host: str) -> bool:
    if address := _address(host):
        return address.is_loopback or address.is_unspecified
    return host in ("", "localhost", socket.gethostname()) or host.endswith(".localhost")
