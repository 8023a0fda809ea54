"""`make kata-mutants`: write the built-in katas' mutants, so that no first run waits for them.

A kata without scenarios comes with none, because its reference suite decides which mutants count.
"""

from bugkata.isolate.pool import Pool
from bugkata.isolate.system import cores
from bugkata.kata import manifest, mutants
from bugkata.support import files

if __name__ == "__main__":
    with Pool(cores(), warm=False) as pool:
        for kata in map(manifest.load, manifest.built_in()):
            if kata.scenarios:
                files.write(kata.folder / mutants.SHIPPED, mutants.shipped_text(kata, pool))
