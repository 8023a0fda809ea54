"""What `bugkata play` runs. `module` is the corrected, the buggy or the learner's own."""

import sys
from types import ModuleType


def main(module: ModuleType) -> None:
    gate = module.Turnstile()
    print("Type pay or push. Ctrl-D stops.")
    for line in sys.stdin:
        if line.strip() in ("pay", "push"):
            print(f"{getattr(gate, line.strip())()}, and the credit is {gate.credit()}")
        else:
            print("Type pay or push.")
