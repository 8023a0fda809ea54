"""The words that count as well spelled."""

from pathlib import Path

WORD_LIST = Path(__file__).with_name("words.txt")


class NotAWord(ValueError):
    """The text holds something besides letters."""


class Lexicon:
    """The words of words.txt, and any that were added. Two lexicons share nothing."""

    def __init__(self) -> None:
        self._common = set(WORD_LIST.read_text(encoding="utf-8").split())
        self._added: list[str] = []

    def __contains__(self, word: str) -> bool:
        """Tell whether a word is known. Case does not matter."""
        return word.lower() in self.words()

    def add(self, word: str) -> None:
        """Learn a word, in small letters. Raises NotAWord if it is not all letters."""
        if not word.isalpha():
            raise NotAWord(f"{word!r} is not a word")
        self._added.append(word.lower())

    def words(self) -> list[str]:
        """List all the words, in alphabetical order."""
        return sorted(self._common.union(self._added))
