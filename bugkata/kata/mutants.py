"""mutmut's mutants of the corrected module, each with a witness unless it is equivalent.

This is the only module that touches mutmut's internals.
"""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from bugkata.kata.manifest import Kata
from bugkata.support import cache, limits
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.calls.comparer import Finding
    from bugkata.isolate.journal import Journal
    from bugkata.isolate.pool import Pool


class Mutant(TypedDict):
    name: str
    """As `mutmut results` names it, less the module."""
    source: str
    finding: "Finding | None"
    """None for an equivalent mutant: the search found no call on which it differs."""


def load(kata: Kata, pool: "Pool") -> list[Mutant]:
    """Read the mutants from the cache, or make and classify them."""
    inputs = json.dumps(kata.for_compare())
    return cache.remembered(f"mutants of {inputs}", inputs, lambda: _classify(kata, pool))


def _classify(kata: Kata, pool: "Pool") -> list[Mutant]:
    mutants: dict[int, Mutant] = {}
    starts = list(range(len(pool)))
    while starts:
        calls = [{"kata": kata.for_compare(), "start": n, "step": len(pool)} for n in starts]
        starts = []
        for events, complaint in pool.call("bugkata.kata.mutants:survey", calls):
            mutants.update(events)  # type: ignore[arg-type]
            if complaint and not events:
                raise Problem(f"Making the mutants {complaint}. Run: bugkata verify")
            if complaint:  # The last mutant brought the search down, so it differs.
                starts.append(events[-1][0] + len(pool))
    return [mutants[number] for number in sorted(mutants)]


def survey(journal: "Journal", kata: dict[str, Any], start: int, step: int) -> None:
    """In a child: compare every `step`th mutant with the corrected module."""
    from bugkata.calls.comparer import Comparer, Finding

    comparer = Comparer(kata, journal)
    comparer.recordings  # noqa: B018 - A fault in the scenarios must not be blamed on a mutant.
    journal.begin(limits.SUITE_SECONDS)
    crash = Finding(rule="", witness="", message="It crashes or hangs Python.")
    for number, name, source in _generate(kata["fixed"], start, step):
        journal.add(number, Mutant(name=name, source=source, finding=crash))
        journal.add(number, Mutant(name=name, source=source, finding=comparer.first(source)))


def _generate(source: str, start: int, step: int) -> Iterator[tuple[int, str, str]]:
    Path("src").mkdir(exist_ok=True)  # mutmut insists on finding sources in the working folder.
    warnings.simplefilter("ignore")
    import libcst
    from mutmut.mutation.file_mutation import create_mutations
    from mutmut.mutation.trampoline_templates import mangle_function_name

    module, mutations, *_ = create_mutations("src/module.py", source)
    names: dict[libcst.CSTNode | None, str] = {}
    for node in module.body:
        if isinstance(node, libcst.FunctionDef):
            names[node] = mangle_function_name(name=node.name.value, class_name=None)
        elif isinstance(node, libcst.ClassDef):
            for part in node.body.body:
                if isinstance(part, libcst.FunctionDef):
                    owner = node.name.value
                    names[part] = mangle_function_name(name=part.name.value, class_name=owner)
    counts = Counter[str]()
    inside = [each for each in mutations if each.contained_by_top_level_function in names]
    for number, mutation in enumerate(inside):
        function = names[mutation.contained_by_top_level_function]
        counts[function] += 1
        if number >= start and (number - start) % step == 0:
            mutated = module.deep_replace(mutation.original_node, mutation.mutated_node)
            assert isinstance(mutated, libcst.Module)
            yield number, f"{function}__mutmut_{counts[function]}", mutated.code
