"""The two points at which pytest can wait, to be forked for each run.

Importing this module loads all that a run needs, so a host does that while the command is busy.
"""

import importlib
import inspect
import os
import random
import sys
from pathlib import Path
from typing import NoReturn

from bugkata.isolate.fork_server import Serve
from bugkata.isolate.journal import Journal
from bugkata.isolate.scratch import Scratch
from bugkata.run.messages import CANNOT_SWAP, Request, StagedSuite
from bugkata.run.session import Session
from bugkata.run.surroundings import module_files
from bugkata.run.swapping import LiveFunctions

for _name in (
    *("_pytest._argcomplete", "bugkata.run.replaying", "bugkata.run.service"),
    *("difflib", "faulthandler", "locale", "pdb"),
):
    importlib.import_module(_name)


def serve_configured(suite: StagedSuite, scratch: Scratch, serve: Serve) -> None:
    """Wait before collection. Each fork imports the suite and its variant, as a new pytest would.

    Nothing is served if a plugin of the project has been imported by then.
    """
    session = Session(suite, scratch.root, Journal())

    def run(journal: Journal, request: Request) -> None:
        os.chdir(scratch.root)  # It may have been removed and made anew.
        session.after_fork(request, journal)
        session.begin(request)
        session.collect(then=session.run_tests)

    def wait() -> NoReturn:
        if not suite.is_kata:  # pytest imports it in most collections.
            importlib.import_module("doctest")
        if not any(file.startswith(str(scratch.root)) for file in module_files()):
            serve(run)
        session.journal.finish()

    session.configure(then=wait)


def serve_collected(suite: StagedSuite, scratch: Scratch, first: Request, serve: Serve) -> None:
    """Wait after collection on the correct code. Each fork swaps in its variant's functions.

    Nothing is served if the collection has left something that the forks would share.
    """
    session = Session(suite, scratch.root, Journal())

    def wait() -> NoReturn:
        functions = LiveFunctions(session.files, is_hidden=suite.is_kata)
        folder, seed = Path.cwd(), random.getstate()

        def run(journal: Journal, request: Request) -> None:
            os.chdir(folder)
            random.setstate(seed)  # Python seeds it anew after a fork.
            if not all(map(functions.swap, request.variant.swaps)):
                journal.give_up(CANNOT_SWAP)
            session.after_fork(request, journal)
            session.run_tests(functions.toggle if functions.has_swapped else None)

        if not (scratch.changed() or session.has_reached_out):
            session.prepare_for_forks()
            if "hypothesis" in sys.modules:  # Each fork would make this index to seed a property.
                inspect.getmodule(run.__code__)
            serve(run)
        session.journal.finish()

    session.begin(first)
    session.configure(then=lambda: session.collect(then=wait))
