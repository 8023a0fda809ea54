"""A spelling checker for the console."""

from pathlib import Path

from distance import nearest
from lexicon import Lexicon


def misspelled(path: Path, lexicon: Lexicon) -> list[tuple[int, str]]:
    """List a file's unknown words, each after its line number. The first line is 1.

    Full stops and commas around a word are ignored. So is a line that starts with #.
    """
    found = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.startswith("#"):
            continue
        for word in line.split():
            word = word.strip(".,")
            if word not in lexicon:
                found.append((number, word))
    return found


def main() -> None:
    """Ask for a file. Print `LINE: WORD -> GUESS` for each unknown word, or else `No mistakes`.

    The guess is the nearest known word, or `?` if there is none.
    """
    lexicon = Lexicon()
    found = misspelled(Path(input("File: ").strip()), lexicon)
    for number, word in found:
        guesses = nearest(word.lower(), lexicon.words(), 1)
        print(f"{number}: {word} -> {guesses[0] if guesses else '?'}")
    if not found:
        print("No mistakes")


if __name__ == "__main__":
    main()
