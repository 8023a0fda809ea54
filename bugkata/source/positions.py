"""Moved to bugkata.source.code."""

from bugkata.source.code import (
    TOP_LEVEL,
    Code,
    Function,
    FunctionNode,
    SourceFile,
    first_line,
    heading,
    statements_in,
)
from bugkata.source.code import SourceFile as SourceMap

__all__ = [
    "TOP_LEVEL",
    "Code",
    "Function",
    "FunctionNode",
    "SourceFile",
    "SourceMap",
    "first_line",
    "heading",
    "statements_in",
]
