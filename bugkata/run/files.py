"""Telling the subject's files from all others, by the names that Python gives them."""

import os
import sys
from pathlib import Path

from bugkata.run.messages import StagedSuite
from bugkata.source.hidden import claimed_name


def module_files() -> set[str]:
    """Give the file of each module that has been imported."""
    files = {
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    }
    return {os.path.abspath(file) for file in files if isinstance(file, str)}  # noqa: PTH100


class SubjectFiles:
    def __init__(self, suite: StagedSuite, root: Path) -> None:
        self.on_disk = {
            str(root / place): file
            for file, module in suite.modules.items()
            for place in module.places
        }
        """The subject's name for each staged file that holds it, or stands in for it."""
        hidden = {claimed_name(file): file for file in suite.modules}
        self.in_code = hidden if suite.is_kata else self.on_disk
        """The same, by the file name in its code objects."""
        self._names = {os.path.basename(name) for name in self.in_code}  # noqa: PTH119

    def imported(self) -> set[str]:
        """Give those of the subject's files that this process has imported."""
        return {self.on_disk[path] for path in module_files() & self.on_disk.keys()}

    def named(self, code_name: str) -> str | None:
        """Give the subject's name for the file that some code comes from, if it is one of them."""
        if os.path.basename(code_name) not in self._names:  # noqa: PTH119
            return None
        return self.in_code.get(code_name) or self.in_code.get(os.path.realpath(code_name))
