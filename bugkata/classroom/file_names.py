"""File names that are the same bytes on disk, whatever the locale."""

import os


def to_disk(name: str) -> str:
    """Give the name under which Python writes `name` as UTF-8, also in an ASCII locale."""
    return os.fsdecode(name.encode(errors="surrogateescape"))


def from_disk(name: str) -> str:
    return os.fsencode(name).decode(errors="surrogateescape")
