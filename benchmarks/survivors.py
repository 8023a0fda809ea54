"""The end of `make mutation`: fail unless each mutant that survived `mutmut run` is equivalent."""

import sys
from pathlib import Path

from benchmarks.plain import mutmut_results
from bugkata.isolate.pool import Pool
from bugkata.isolate.system import cores
from bugkata.kata import manifest, mutants


def main() -> None:
    with Pool(cores()) as pool:
        equivalent = {
            f"fixed.{each.module}.{mutant['name']}": mutant["finding"] is None
            for each in (manifest.load(path.stem) for path in Path("fixed").glob("[!_]*.py"))
            for mutant in mutants.load(each, pool)
        }
    killed = mutmut_results(Path())
    if killed.keys() != equivalent.keys():
        sys.exit("mutmut's results are not for today's mutants. Run: make mutation")
    survivors = [name for name in killed if not killed[name]]
    print(f"mutmut killed {len(killed) - len(survivors)} of {len(killed)} mutants.")
    for name in survivors:
        print(f"  {'equivalent' if equivalent[name] else 'SURVIVED':<10}  {name}")
    if not all(equivalent[name] for name in survivors):
        sys.exit("A real mutant survived. `bugkata grade --kata NAME` gives a test that kills it.")


if __name__ == "__main__":
    main()
