"""Putting a variant's function in the place of the correct one, after the import."""

import gc
import marshal
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from bugkata.run.files import SubjectFiles
from bugkata.source.subject import Swap

_CODE_OF = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}


class LiveFunctions:
    """Every function that has been made from the subject's code, whoever holds it."""

    def __init__(self, files: SubjectFiles) -> None:
        self._functions: dict[tuple[str, int], list[FunctionType]] = {}
        self._other_code: dict[FunctionType, CodeType] = {}
        for each in gc.get_objects():
            if type(each) is FunctionType and (place := _place(each.__code__, files)):
                self._functions.setdefault(place, []).append(each)

    def swap(self, swap: Swap) -> None:
        new: CodeType = marshal.loads(swap.code)
        for function in self._functions.get((swap.file, swap.line), []):
            old = function.__code__
            if (old.co_name, old.co_freevars) == (new.co_name, new.co_freevars):
                self._other_code[function] = new.replace(co_filename=old.co_filename)
        self.toggle()

    def toggle(self) -> None:
        """Change from the variant's code to the correct code, or back."""
        for function, code in self._other_code.items():
            self._other_code[function], function.__code__ = function.__code__, code


def suspended(files: SubjectFiles) -> list[tuple[str, int]]:
    """List the functions of which a generator or coroutine is alive. No swap would reach that."""
    alive = [each for each in gc.get_objects() if type(each) in _CODE_OF]
    places = {_place(getattr(each, _CODE_OF[type(each)]), files) for each in alive}
    return sorted(filter(None, places))


def _place(code: CodeType, files: SubjectFiles) -> tuple[str, int] | None:
    file = files.named(code.co_filename)
    return (file, code.co_firstlineno) if file else None
