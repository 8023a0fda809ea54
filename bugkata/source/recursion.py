"""Room to walk a deep syntax tree."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LIMIT = 20_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Each `elif` of a chain and each term of a sum is one level deeper, and costs some frames."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, _LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
