"""Telling the subject's files from all others, by the names that Python gives them."""

import os
from pathlib import Path

from bugkata.run.messages import StagedSuite
from bugkata.source.hidden import CLAIMED_FOLDER


class SubjectFiles:
    def __init__(self, suite: StagedSuite, root: Path) -> None:
        self.on_disk = {
            str(root / place): file
            for file, module in suite.modules.items()
            for place in module.places
        }
        """The subject's name for each staged file that holds it, or stands in for it."""
        hidden = {CLAIMED_FOLDER + file: file for file in suite.modules}
        self.in_code = hidden if suite.is_kata else self.on_disk
        """The same, by the file name in its code objects."""
        self._names = {os.path.basename(name) for name in self.in_code}  # noqa: PTH119

    def named(self, code_name: str) -> str | None:
        """Give the subject's name for the file that some code comes from, if it is one of them."""
        if os.path.basename(code_name) not in self._names:  # noqa: PTH119
            return None
        return self.in_code.get(code_name) or self.in_code.get(os.path.realpath(code_name))
