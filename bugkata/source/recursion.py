"""Moved to bugkata.source.code."""

from bugkata.source.code import deep_recursion

__all__ = ["deep_recursion"]
