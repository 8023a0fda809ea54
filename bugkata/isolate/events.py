"""One hook for Python's audit events, which everything that watches a run shares.

Python calls every hook for each `id()` and each look at a frame. So each further hook would slow
down all code.
"""

import sys
from collections.abc import Callable, Mapping
from typing import Any

Handler = Callable[[str, tuple[Any, ...]], None]
"""Is given an event's name and arguments. By raising, it stops what the event announces."""

_handlers: dict[str, list[Handler]] = {}


def listen(handlers: Mapping[str, Handler]) -> None:
    """Have a handler called for each of some events, for as long as this process lives."""
    if not _handlers:
        sys.addaudithook(_dispatch)
    for event, handler in handlers.items():
        _handlers.setdefault(event, []).append(handler)


def _dispatch(event: str, args: tuple[Any, ...]) -> None:
    if event in _handlers:
        for handler in _handlers[event]:
            handler(event, args)
