"""Versioned TOML files: reading them, with errors that name the file and the field, and writing."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from bugkata.support.files import read_text
from bugkata.support.problem import Problem

FORMAT_VERSION = 1

T = TypeVar("T")
_NEEDS_ESCAPES = re.compile("'''|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_KINDS = {
    str: "text in quotes",
    list: "a list",
    dict: "a table",
    int: "a whole number",
    bool: "true or false",
}


class Fields:
    """One table of a TOML file."""

    def __init__(self, values: dict[str, Any], place: str) -> None:
        self.values = values
        self.place = place

    @classmethod
    def read(cls, path: Path) -> "Fields":
        try:
            fields = cls(tomllib.loads(read_text(path)), str(path))
        except tomllib.TOMLDecodeError as error:
            raise Problem(f"{path} is not valid TOML: {error}. Correct that line.") from error
        version = fields.get("format_version", int)
        if version != FORMAT_VERSION:
            raise fields.fault(
                "format_version",
                f"is {version}, and this bugkata reads {FORMAT_VERSION}. "
                "If a later release wrote the file, upgrade bugkata",
            )
        return fields

    def fault(self, name: str, complaint: str) -> Problem:
        return Problem(f"{self.place}: the field '{name}' {complaint}.")

    def allow(self, names: Iterable[str]) -> None:
        known = list(names)
        for name in self.values:
            if name not in known:
                raise self.fault(name, f"is unknown. The fields are: {', '.join(known)}")

    def get(self, name: str, kind: type[T], default: T | None = None) -> T:
        value = self.values.get(name, default)
        if value is None:
            raise self.fault(name, f"is missing. Add it, as {_KINDS[kind]}")
        if type(value) is not kind:
            raise self.fault(name, f"must be {_KINDS[kind]}")
        return value

    def items(self, name: str, kind: type[T], default: list[T] | None = None) -> list[T]:
        values: list[T] = self.get(name, list, default)
        if any(type(value) is not kind for value in values):
            raise self.fault(name, f"must be a list in which each entry is {_KINDS[kind]}")
        return values

    def slug(self, name: str) -> str:
        value = self.get(name, str)
        if not re.fullmatch(r"\w[\w-]*", value):
            raise self.fault(name, "may hold only letters, digits, - and _")
        return value


def toml(value: str | int | list[str]) -> str:
    """Write a value. Code stays as it was typed, where TOML libraries would escape its quotes."""
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    if isinstance(value, str) and "\n" in value and not _NEEDS_ESCAPES.search(value):
        return f"'''\n{value}'''"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    # JSON's escapes are TOML's too, but JSON lets one control character stand.
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return text.encode(errors="replace").decode()


def toml_table(fields: Mapping[str, str | int | list[str]]) -> str:
    keys = {key: key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml(key) for key in fields}
    return "".join(f"{keys[key]} = {toml(value)}\n" for key, value in fields.items())
