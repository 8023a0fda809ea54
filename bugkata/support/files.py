"""Reading text as people save it, and writing it so that it is never half there."""

import codecs
import hashlib
import os
import re
from pathlib import Path

from bugkata.support.problem import Problem

DRAFTS = ".bugkata-*.draft"

_COOKIE = re.compile(r"\A((?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*)([-\w.]+)")


def decode(data: bytes) -> str:
    """Decode UTF-8, UTF-16, a declared encoding or Windows-1252, with any line ends."""
    declared = _COOKIE.match(data[:400].decode("latin-1"))
    guesses = ["utf-8-sig", *([declared[2]] if declared else []), "cp1252"]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        guesses.insert(0, "utf-16")
    elif b"\0" in data[:2]:
        guesses.insert(0, "utf-16-be" if data[0] == 0 else "utf-16-le")
    for encoding in guesses:
        try:
            text = data.decode(encoding)
            break
        except (UnicodeError, LookupError):
            continue
    else:
        text = data.decode("latin-1")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _COOKIE.sub(r"\1utf-8", text)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path))


def write(path: Path, content: str | bytes) -> None:
    """Replace a file in one step: a kill or a full disk leaves the old one or none."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    draft = path.with_name(DRAFTS.replace("*", str(os.getpid())))
    try:
        # /dev/stdout is a link to a device, or to the file that the output is redirected to.
        is_stream = path.is_symlink() and path.is_relative_to("/dev")
        if is_stream or (path.exists() and not path.is_file()):
            with path.open("ab") as device:
                device.write(data)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another place, "
            "then run the command again."
        ) from error


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Problem(f"{folder} is already there and was left as it is. Name a new folder.")


def digest(*parts: str | bytes) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="backslashreplace") if isinstance(part, str) else part
        total.update(b"%d:%b" % (len(data), data))
    return total.hexdigest()
