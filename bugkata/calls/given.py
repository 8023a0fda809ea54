"""Making the modules that come with a kata importable, from their text."""

import sys
from collections.abc import Iterable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Finder(Loader):
    def __init__(self) -> None:
        self.sources: dict[str, str] = {}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if f"{name}.py" in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        file = f"{module.__name__}.py"
        exec(compile(self.sources[file], f"given/{file}", "exec", dont_inherit=True), vars(module))


_FINDER = _Finder()


def provide(files: Iterable[tuple[str, str]]) -> None:
    """Let this process import these files, by name and text, in place of any provided before."""
    for name in _FINDER.sources:
        sys.modules.pop(name.removesuffix(".py"), None)
    _FINDER.sources = dict(files)
    if _FINDER.sources and _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
