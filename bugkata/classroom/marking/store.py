"""Keeping each result in a file, so that a later run marks only what is new."""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

import msgspec

from bugkata import __version__
from bugkata.classroom.marking import versions
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.marking.result import Result
from bugkata.support import files

FORMAT_VERSION = 3


class _Sealed(msgspec.Struct):
    format_version: int
    seal: str
    result: msgspec.Raw


class StoreKey(NamedTuple):
    digest: str = ""
    """The hash of the submission's files."""
    context: str = ""
    """What else this one result depends on: its deal, and the git that reads its history."""


class ResultStore:
    def __init__(self, folder: Path, marker: Marker) -> None:
        self.folder, kata = folder, marker.kata
        settings = [FORMAT_VERSION, __version__, marker.mutants is None, marker.sandbox is None]
        programs = versions.as_text(versions.installed())
        self._salt = files.digest(
            kata.digest(), kata.buggy, marker.specification, programs, repr(settings)
        )

    def get(self, key: StoreKey) -> Result | None:
        """Give nothing if the file is absent, damaged, or from another version or kata."""
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            sealed = msgspec.json.decode(self._path(key).read_bytes(), type=_Sealed)
            whole = sealed.seal == self._seal(key, bytes(sealed.result))
            if whole and sealed.format_version == FORMAT_VERSION:
                return msgspec.json.decode(sealed.result, type=Result)
        return None

    def put(self, key: StoreKey, result: Result) -> None:
        body = encode(result)
        sealed = _Sealed(FORMAT_VERSION, self._seal(key, body), msgspec.Raw(body))
        files.write(self._path(key), msgspec.json.encode(sealed))

    def _seal(self, key: StoreKey, body: bytes) -> str:
        return files.digest(self._salt, *key, body)

    def _path(self, key: StoreKey) -> Path:
        return self.folder / f"{key.digest[:16]}-{files.digest(self._salt, key.context)[:16]}.json"


def encode(value: object) -> bytes:
    """Give JSON. Half a surrogate pair, which a learner's text may hold, becomes a ?."""
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")
