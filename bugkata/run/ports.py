"""Noticing that tests use a fixed port or an outside server, which two runs cannot share."""

import contextlib
import socket
import sys
from typing import Any
from weakref import WeakSet


class Ports:
    def __init__(self) -> None:
        self._own: WeakSet[socket.socket] = WeakSet()
        """The sockets for which the system has chosen a free port."""
        self._is_shared = False

    def watch(self) -> None:
        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in ("socket.bind", "socket.connect") and isinstance(args[1], tuple):
                self._notice(event, args[0], port=args[1][1])

        sys.addaudithook(audit)

    def take(self) -> bool:
        """Tell whether such a port has been used since last time."""
        is_shared, self._is_shared = self._is_shared, False
        return is_shared

    def _notice(self, event: str, opened: socket.socket, port: int) -> None:
        if event == "socket.bind" and port == 0:
            with contextlib.suppress(TypeError):  # A bare `_socket.socket` allows no reference.
                self._own.add(opened)
        elif event == "socket.bind" or port not in self._own_ports():
            self._is_shared = True

    def _own_ports(self) -> set[int]:
        return {own.getsockname()[1] for own in self._own if own.fileno() >= 0}
