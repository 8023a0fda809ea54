"""The module under test, and the placeholder that stands for it during a shared collection.

Collecting a suite once and forking for each module is only right if collection
learns nothing from the module. So collection sees placeholders, and any use of one
ends the process, after which the suite is collected afresh.
"""

import os
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

UNSHAREABLE = "uses the module while it is collected"
_ABSENT = object()


class Subject(Loader):
    def __init__(self, name: str) -> None:
        self.name = name
        self.module = ModuleType(name)
        self.path = f"/graded/{name}.py"  # No such file: there is no source to read.
        self.module.__file__ = self.path
        self.on_use: Callable[[], NoReturn] = lambda: os._exit(1)
        self._collecting = True
        self._placeholders: dict[str, type] = {}
        self._constants: dict[str, object] = {}
        self._bindings: list[tuple[dict[str, Any], str, str]] = []
        self._source = ""
        sys.modules[name] = self.module
        sys.meta_path.insert(0, self)
        for folder in ("fixed", "buggy"):
            package = sys.modules[folder] = ModuleType(folder)
            vars(package).update({"__path__": [], name: self.module})
            sys.modules[f"{folder}.{name}"] = self.module

    def load(self, source: str) -> None:
        self._source = source
        self.exec_module(self.module)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """Serve a suite that reloads the module, or imports it anew."""
        return ModuleSpec(name, self) if name == self.name else None

    def exec_module(self, module: ModuleType) -> None:
        if not self._source:
            self.on_use()
        exec(compile(self._source, self.path, "exec", dont_inherit=True), vars(module))

    def stand_in(self, source: str) -> None:
        """Answer imports with the reference's plain constants, and placeholders for the rest."""
        reference: dict[str, Any] = {"__name__": self.module.__name__}
        exec(compile(source, self.path, "exec", dont_inherit=True), reference)

        def look_up(name: str) -> object:
            value = _look_up(reference, name)
            if not (value is _ABSENT or name == "__all__" or isinstance(value, int | str | float)):
                return self._placeholders.setdefault(name, self._placeholder(name))
            self._constants[name] = value
            if value is _ABSENT:
                raise AttributeError(name)
            return value

        def use(*_: object) -> NoReturn:
            self.on_use()

        class Watched(ModuleType):
            __setattr__ = __delattr__ = __dir__ = use
            __dict__ = property(lambda _: namespace if _caller_is_loader() else use())

        namespace = vars(self.module)
        namespace["__getattr__"] = look_up
        self.module.__class__ = Watched

    def find_bindings(self, modules: list[ModuleType]) -> None:
        """Note where the suite's modules have imported a placeholder."""
        self._collecting = False
        object.__setattr__(self.module, "__class__", ModuleType)
        del vars(self.module)["__getattr__"]
        names = {id(placeholder): name for name, placeholder in self._placeholders.items()}
        self._bindings = [
            (vars(module), alias, names[id(value)])
            for module in modules
            for alias, value in vars(module).items()
            if id(value) in names
        ]

    def take_over(self, source: str) -> None:
        """Load a real module and put it where the placeholders were."""
        try:
            self.load(source)
        except BaseException:
            self.on_use()
        real = vars(self.module)
        if any(repr(_look_up(real, name)) != repr(old) for name, old in self._constants.items()):
            self.on_use()
        if self._placeholders.keys() - real.keys():
            self.on_use()
        for namespace, alias, name in self._bindings:
            namespace[alias] = real[name]

    def _placeholder(self, name: str) -> type:
        def use(*_: object, **__: object) -> NoReturn:
            self.on_use()

        def inspect(cls: type, attribute: str) -> Any:
            # pytest looks at every name in a test module, to see whether it is a test.
            if not (self._collecting and _caller_is_loader()):
                use()
            return type.__getattribute__(cls, attribute)

        traps = "call setattr delattr instancecheck subclasscheck eq ne getitem iter len bool repr"
        members = {f"__{trap}__": use for trap in traps.split()}
        watched = type("Watched", (type,), {**members, "__getattribute__": inspect})
        watched.__hash__ = lambda cls: id(cls) if self._collecting else use()  # type: ignore[method-assign,assignment,misc]
        placeholder: type = watched(name, (), {"__init_subclass__": use})
        return placeholder


def _look_up(namespace: dict[str, Any], name: str) -> object:
    if name == "__all__" and name not in namespace:
        return [key for key in namespace if not key.startswith("_")]
    return namespace.get(name, _ABSENT)


def _caller_is_loader() -> bool:
    """Tell whether pytest's collector or the import system made the call before this one."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") in ("inspect", "abc", "functools"):
        frame = frame.f_back
    caller = str(frame.f_globals.get("__name__"))
    return caller.startswith(("_pytest.", "importlib", "bugkata.")) and "monkeypatch" not in caller
