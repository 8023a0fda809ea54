"""Keeping each result in a file, so that a later run marks only what is new."""

import contextlib
import json
from pathlib import Path

import msgspec

from bugkata import __version__
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.marking.result import Result
from bugkata.support import files

FORMAT_VERSION = 2


class _Sealed(msgspec.Struct):
    format_version: int
    seal: str
    result: msgspec.Raw


class Store:
    def __init__(self, folder: Path, marker: Marker) -> None:
        self.folder, kata = folder, marker.kata
        settings = [FORMAT_VERSION, __version__, marker.mutants is None, marker.sandbox is None]
        self._salt = files.digest(kata.digest(), kata.buggy, marker.specification, repr(settings))

    def get(self, digest: str) -> Result | None:
        """Give nothing if the file is absent, damaged, or from another version or kata."""
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            sealed = msgspec.json.decode(self._path(digest).read_bytes(), type=_Sealed)
            whole = sealed.seal == self._seal(digest, bytes(sealed.result))
            if whole and sealed.format_version == FORMAT_VERSION:
                return msgspec.json.decode(sealed.result, type=Result)
        return None

    def put(self, digest: str, result: Result) -> None:
        body = encode(result)
        sealed = _Sealed(FORMAT_VERSION, self._seal(digest, body), msgspec.Raw(body))
        files.write(self._path(digest), msgspec.json.encode(sealed))

    def _seal(self, digest: str, body: bytes) -> str:
        return files.digest(self._salt, digest, body)

    def _path(self, digest: str) -> Path:
        return self.folder / f"{digest[:16]}-{self._salt[:16]}.json"


def encode(value: object) -> bytes:
    """Give JSON. Half a surrogate pair, which a learner's text may hold, becomes a ?."""
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")
