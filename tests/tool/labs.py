"""What the tests of a lab share. Every learner in them is made up."""

import contextlib

import pytest

from .classes import table
from .serving import BADGE_IMPORT, INITIALS_TEST, USERNAME_TEST, Client

TESTS, CODE = "test_name_badge.py", "name_badge.py"
FINISHING = BADGE_IMPORT + INITIALS_TEST + USERNAME_TEST
HANGING_TEST = "\ndef test_hang():\n    import select\n    select.select([], [], [])\n"


def clients(folder, kata="name-badge"):
    """Give a client for each learner of a lab, by id."""
    return {row["id"]: Client(row["link"], kata) for row in table(folder / "links.csv")}


@contextlib.contextmanager
def prepared(folder, *katas):
    """Open the lab of a course in this process, to fill it before a server opens it."""
    from bugkata.web.lab.lab import open_lab

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bugkata.web.lab.lab._claim", lambda _: None)
        lab = open_lab(folder / "lab", katas, None, folder / "course.toml")
    with contextlib.closing(lab.store):
        lab.store.put_settings(lab.settings)
        lab.follow_course()
        yield lab
