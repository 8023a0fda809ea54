"""Ending a host at a safe moment.

A signal handler can run anywhere, even in a finalizer, where Python would print an exception
and go on. So the handler only notes the request, and each wait in a host checks for it.
"""

import sys

_is_requested = False


def request(*_: object) -> None:
    global _is_requested
    _is_requested = True


def exit_if_requested() -> None:
    if _is_requested:
        sys.exit()
