"""A move counter to work by hand at the console."""

from types import ModuleType

from katas.console import ask, surviving_bugs, until_goodbye

_CALLS: dict[str, tuple[str, tuple[int, ...]]] = {
    "0": ("record", (0,)),
    "1": ("record", (1,)),
    "undo": ("take_back", ()),
    "redo": ("redo", ()),
    "end": ("to_end", ()),
    "reset": ("reset", ()),
}
_SIDES = {"side 0": 0, "side 1": 1, "both": None}
_HELP = "Type 0 or 1 to record a move for that side, or undo, redo, end, reset or quit."


def main(module: ModuleType) -> None:
    print(_HELP)
    counter = None
    with until_goodbye():
        while True:
            answer = ask("> ")
            if answer not in _CALLS:
                print(_HELP)
                continue
            with surviving_bugs():
                counter = counter or module.MoveCounter()
                method, arguments = _CALLS[answer]
                if getattr(counter, method)(*arguments) is False:
                    print(f"There is no move to {answer}.")
                for name, side in _SIDES.items():
                    print(f"{name:>8}: {counter.count(side)} of {counter.total(side)}")
