"""Landlock, with which a Linux process gives up rights, for itself and all that it starts.

It needs no privilege and no install. Each Linux since 5.13 can take away more kinds of right.
"""

import contextlib
import ctypes
import os
import struct
import sys
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE = 1, 2
_PR_SET_NO_NEW_PRIVS = 38

_WRITE_FILE, _MOVE, _TRUNCATE, _CONNECT_UNIX = 1 << 1, 1 << 13, 1 << 14, 1 << 16
_MAKE_OR_REMOVE = 0b1_1111_1111 << 4
_CONNECT_TCP, _SEND_UDP = 1 << 1, 1 << 3
_ABSTRACT_SOCKETS, _SIGNALS = 1 << 0, 1 << 1


class _Rights(NamedTuple):
    files: int = 0
    network: int = 0
    scopes: int = 0


def confines_files() -> bool:
    return sys.platform == "linux" and _is_known(_Rights(files=_WRITE_FILE))


def confines_network() -> bool:
    return sys.platform == "linux" and _is_known(_Rights(network=_CONNECT_TCP))


def restrict(writable: Iterable[str], ports: Collection[int] | None) -> None:
    """Allow changes only below some paths, and connections only to some ports, or None for all."""
    assert sys.platform == "linux"
    rights = _rights(closes_network=ports is not None)
    ruleset = _call(_CREATE_RULESET, struct.pack("QQQ", *rights), 24, 0)
    for path in writable:
        with contextlib.suppress(FileNotFoundError):
            place = os.open(path, os.O_PATH)
            allowed = rights.files if os.path.isdir(path) else _WRITE_FILE  # noqa: PTH112
            _call(_ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", allowed, place), 0)
            os.close(place)
    for port in ports if ports and rights.network else ():
        _call(_ADD_RULE, ruleset, _PORT_RULE, struct.pack("QQ", rights.network, port), 0)
    _libc().prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _rights(closes_network: bool) -> _Rights:
    """Give the rights to take away, as far as this Linux knows them."""
    files, network, scopes = [_WRITE_FILE, _MAKE_OR_REMOVE, _MOVE, _TRUNCATE], [], [_SIGNALS]
    if closes_network:
        files.append(_CONNECT_UNIX)
        network += [_CONNECT_TCP, _SEND_UDP]
        scopes.append(_ABSTRACT_SOCKETS)
    return _Rights(
        sum(right for right in files if _is_known(_Rights(files=right))),
        sum(right for right in network if _is_known(_Rights(network=right))),
        sum(right for right in scopes if _is_known(_Rights(scopes=right))),
    )


@cache
def _is_known(rights: _Rights) -> bool:
    try:
        os.close(_call(_CREATE_RULESET, struct.pack("QQQ", *rights), 24, 0))
    except OSError:
        return False
    return True


def _call(*arguments: int | bytes) -> int:
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    result: int = _libc().syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
