"""A digest of all that the module does during a test, asserted on or not.

If a passing test leaves another digest on a bug than on the corrected module, the
bug showed itself and the test did not look.
"""

import functools
import inspect
import zlib
from collections.abc import Callable
from typing import Any

from bugkata.calls.steps import evaluate

_SPECIAL = ("__init__", "__str__", "__len__", "__getitem__", "__contains__")


class Spy:
    def __init__(self, subject: type, scenarios: str) -> None:
        supplied: dict[str, Any] = {"__name__": "scenarios"}
        exec(scenarios, supplied)
        self.observe = supplied["observe"]
        self.left_open = supplied.get("RESULT_LEFT_OPEN", set())
        self.readers: set[str] = set()
        self.given: dict[int, object] = {}
        self.busy = False
        self.digest = 0
        self.plain = {
            name: method
            for name, method in vars(subject).items()
            if inspect.isfunction(method) and (name in _SPECIAL or not name.startswith("_"))
        }
        for name, method in self.plain.items():
            setattr(subject, name, self._watched(name, method))

    def take(self) -> str:
        digest, self.digest = self.digest, 0
        return str(digest)

    def _watched(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(*args: Any, **keywords: Any) -> Any:
            if self.busy:
                return method(*args, **keywords)
            self.busy = True
            try:
                result = method(*args, **keywords)
                if name == "__init__":
                    self.given[id(args[0])] = (args[1:], keywords)
                self._note(name, None if name in self.left_open else result)
                if name not in self.readers:
                    self._note(self._look(args[0]), self.given.get(id(args[0])))
                return result
            except Exception as error:
                self._note(name, type(error).__name__)
                raise
            finally:
                self.busy = False

        return call

    def _look(self, instance: object) -> object:
        try:
            readings = self.observe(instance)
        except Exception as error:
            return type(error).__name__
        if not self.readers:
            self.readers = {reading.partition("(")[0] for reading in readings}
        return evaluate(f"[it.{', it.'.join(readings)}]", {"it": instance}) if readings else []

    def _note(self, *facts: object) -> None:
        text = repr(facts)
        if " at 0x" not in text:
            self.digest = zlib.crc32(text.encode(errors="replace"), self.digest)
