"""Collecting a suite once, to fork for each variant. Importing this loads all that a run needs.

A fork is exact for a variant that can be swapped in, and differs only in functions which did not
run during collection. Any other gets a fresh pytest.
"""

import importlib
import os
import random
from functools import partial
from pathlib import Path
from typing import NoReturn

from bugkata.isolate.journal import Journal
from bugkata.isolate.nursery import Serve
from bugkata.isolate.scratch import Scratch
from bugkata.run import patches
from bugkata.run.messages import Request, StagedSuite
from bugkata.run.session import Session

patches.prepare_config()
for _name in (
    *("_pytest._argcomplete", "bugkata.run.replaying", "bugkata.run.service"),
    *("faulthandler", "locale", "pdb"),
):
    importlib.import_module(_name)


def collect(suite: StagedSuite, scratch: Scratch, first: Request, serve: Serve) -> None:
    """Collect the suite, and offer it for forking unless that has changed its files."""
    session = Session(suite, scratch.root, first, Journal())

    def run(
        folder: Path, state: tuple[object, ...], journal: Journal, requests: list[Request]
    ) -> None:
        os.chdir(folder)  # It may have been removed and made anew.
        random.setstate(state)  # Python reseeds it after a fork.
        session.journal = journal
        session.run(requests, swaps=True)

    def offer() -> NoReturn:
        session.observer.prepare_to_swap()
        if not scratch.changed():
            serve(partial(run, Path.cwd(), random.getstate()))
        session.journal.finish()

    session.start(offer)
