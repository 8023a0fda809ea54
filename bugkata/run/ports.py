"""Noticing that tests use a fixed port or an outside server, which two runs cannot share."""

import contextlib
import socket
from typing import Any
from weakref import WeakSet

from bugkata.isolate import events


class Ports:
    def __init__(self) -> None:
        self._own: WeakSet[socket.socket] = WeakSet()
        """The sockets for which the system has chosen a free port."""
        self._is_shared = False

    def watch(self) -> None:
        events.listen(dict.fromkeys(["socket.bind", "socket.connect"], self._on_socket))

    def take(self) -> bool:
        """Tell whether such a port has been used since last time."""
        is_shared, self._is_shared = self._is_shared, False
        return is_shared

    def _on_socket(self, event: str, args: tuple[Any, ...]) -> None:
        opened, address = args
        if not isinstance(address, tuple):  # It is a file's name.
            return
        port = address[1]
        if event == "socket.bind" and port == 0:
            with contextlib.suppress(TypeError):  # A bare `_socket.socket` allows no reference.
                self._own.add(opened)
        elif event == "socket.bind" or port not in self._own_ports():
            self._is_shared = True

    def _own_ports(self) -> set[int]:
        return {own.getsockname()[1] for own in self._own if own.fileno() >= 0}
