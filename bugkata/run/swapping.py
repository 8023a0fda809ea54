"""Putting a variant's function in the place of the correct one, after the import."""

import gc
import linecache
import marshal
from functools import cache
from pathlib import Path
from types import AsyncGeneratorType, CellType, CodeType, CoroutineType, FunctionType, GeneratorType

from bugkata.run.surroundings import SubjectFiles
from bugkata.source.subject import Swap, functions_in

_CODE_OF = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}


class LiveFunctions:
    """Every function that has been made from the subject's code, whoever holds it."""

    def __init__(self, files: SubjectFiles, is_hidden: bool) -> None:
        self._functions: dict[tuple[str, int], list[FunctionType]] = {}
        self._other_code: dict[FunctionType, CodeType] = {}
        for found in gc.get_objects():
            if type(found) is FunctionType and (place := _place(found.__code__, files)):
                self._functions.setdefault(place, []).append(found)
        self._imported = {file for file, _ in self._functions} | files.imported()
        if not is_hidden:
            self._forget_rewritten()

    def _forget_rewritten(self) -> None:
        """Leave out what an import hook has rewritten, or a decorator may have compiled anew."""
        written = cache(lambda name: functions_in(_compile(name)))
        for place, functions in list(self._functions.items()):
            name, line = functions[0].__code__.co_filename, place[1]
            was_read = name in linecache.cache and linecache.getline(name, line).lstrip()[:1] == "@"
            codes = [function.__code__ for function in functions]
            if was_read or not all(code in written(name) for code in codes if _is_named(code)):
                del self._functions[place]

    def swap(self, swap: Swap) -> bool:
        """Give False if importing the variant could have another result."""
        if swap.file not in self._imported:
            return True  # Whoever imports it will find the variant on disk.
        new: CodeType = marshal.loads(swap.code)
        at_line = self._functions.get((swap.file, swap.line), [])
        functions = [function for function in at_line if _is_named(function.__code__)]
        if {_outside(function.__code__) for function in functions} != {_outside(new)}:
            return False
        for function in functions:
            self._other_code[function] = old = function.__code__
            function.__code__ = new.replace(co_filename=old.co_filename)
        return True

    @property
    def has_swapped(self) -> bool:
        return bool(self._other_code)

    def toggle(self) -> None:
        """Change from the variant's code to the correct code, or back."""
        for function, code in self._other_code.items():
            self._other_code[function], function.__code__ = function.__code__, code


def suspended(files: SubjectFiles) -> list[tuple[str, int]]:
    """List the functions of which a generator or coroutine is alive. No swap would reach that."""
    alive = [found for found in gc.get_objects() if type(found) in _CODE_OF]
    places = {_place(getattr(found, _CODE_OF[type(found)]), files) for found in alive}
    return sorted(filter(None, places))


def _compile(name: str) -> CodeType:
    return compile(Path(name).read_bytes(), name, "exec", dont_inherit=True)


def _is_named(code: CodeType) -> bool:
    """A lambda or an annotation may have code on the same line as a function."""
    return not code.co_name.startswith(("<", "__annotate"))


def _outside(code: CodeType) -> object:
    """Give what can be seen of a function without calling it, such as that it is a generator."""
    function = FunctionType(code, {}, closure=tuple(CellType() for _ in code.co_freevars))
    return code.co_name, code.co_freevars, code.co_flags, function.__doc__


def _place(code: CodeType, files: SubjectFiles) -> tuple[str, int] | None:
    file = files.named(code.co_filename)
    return (file, code.co_firstlineno) if file else None
