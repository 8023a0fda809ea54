"""Moved to bugkata.suite.folder."""

from bugkata.suite.folder import entries, is_litter_name, parse, read_folder, read_source, walk

__all__ = ["entries", "is_litter_name", "parse", "read_folder", "read_source", "walk"]
