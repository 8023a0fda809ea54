"""Missed copies and false flags in generated classes. Usage: python -m benchmarks.flags [SEED]

The suites go to the comparison as lines of calls, without being run.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import product
from random import Random

from benchmarks import learners
from benchmarks.measure import timed
from bugkata.classroom.flags.cases import CaseReader
from bugkata.classroom.flags.copies import Classmates, copied, load_material
from bugkata.kata import manifest

CLASSES = {10: 100, 30: 33, 200: 5, 1000: 1}
"""How many classes of each size are made. One learner in ten copies a classmate."""


def measure(name: str, size: int, rng: Random, tally: Counter[str]) -> None:
    kata = manifest.load(name)
    known = load_material(kata)
    reader = CaseReader(kata.fixed, known.specification)
    suites = [learners.honest(name, rng) for _ in range(size - size // 10)]
    copiers = {}
    for source in rng.sample(range(len(suites)), size // 10):
        disguise = rng.choice(learners.DISGUISES)
        copiers[len(suites)] = (source, disguise.title)
        suites.append(learners.copy(name, suites[source], disguise, rng))
    read = [reader.cases({str(n): test for n, test in enumerate(suite)}) for suite in suites]

    def compare() -> dict[int, set[int]]:
        classmates = Classmates[int](known.given)
        for number, cases in enumerate(read):
            tally["false copied"] += any(
                copied(cases, s, known.given) for s in known.sources.values()
            )
            classmates.add(number, cases)
        return {who: {each.other for each in found} for who, found in classmates.matches().items()}

    seconds, alike = timed(compare)
    tally["milliseconds"] = round(1000 * seconds)
    for copier, (source, title) in copiers.items():
        tally[title] += 1
        tally[f"missed {title}"] += source not in alike.get(copier, ())
    innocent = set(range(size)) - copiers.keys() - {source for source, _ in copiers.values()}
    tally["honest"] += len(innocent)
    tally["false similar"] += sum(bool(alike.get(number)) for number in innocent)


def borrowers(name: str, rng: Random) -> Iterator[str]:
    """Try 100 learners who add a share of the kata's own material to an honest suite."""
    kata = manifest.load(name)
    known = load_material(kata)
    reader = CaseReader(kata.fixed, known.specification)
    for (title, source), share in product(known.sources.items(), (1, 0.5, 0.3)):
        missed = 0
        for _ in range(100):
            own = reader.cases({str(n): t for n, t in enumerate(learners.honest(name, rng))})
            taken = rng.sample(source, round(share * len(source)))
            missed += not copied(own + taken, source, known.given)
        yield f"{name}, {share:.0%} of {title}: missed {missed} of 100"


def main(seed: str = "1") -> None:
    for name in ("mancala", "move-counter"):
        print(*borrowers(name, Random(seed)), sep="\n")
        for size, classes in CLASSES.items():
            tally, rng = Counter[str](), Random(f"{seed} {name} {size}")
            for _ in range(classes):
                measure(name, size, rng, tally)
            print(f"{name}, {classes} of {size} learners, {tally['milliseconds']} ms a class")
            print(f"  falsely similar: {tally['false similar']} of {tally['honest']}")
            print(f"  falsely copied: {tally['false copied']} of {size * classes}")
            for title, *_ in learners.DISGUISES:
                print(f"  missed, {title}: {tally[f'missed {title}']} of {tally[title]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
