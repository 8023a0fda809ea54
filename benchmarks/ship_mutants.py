"""`make kata-mutants`: write each built-in kata's mutants, so that no first run waits for them."""

from bugkata.isolate.pool import Pool
from bugkata.isolate.system import cores
from bugkata.kata import manifest, mutants
from bugkata.support import files

if __name__ == "__main__":
    with Pool(cores(), warm=False) as pool:
        for kata in map(manifest.load, manifest.built_in()):
            files.write(kata.folder / mutants.SHIPPED, mutants.shipped_text(kata, pool))
