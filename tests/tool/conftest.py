import os
import shutil

import pytest

from bugkata.isolate.sandbox import bubblewrap
from bugkata.kata import manifest
from bugkata.support.problem import Problem

from .commands import need


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """The plugins that only this project's developers have would slow each pytest by a half."""
    folder = tmp_path_factory.getbasetemp()
    of_all_workers = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(of_all_workers / "cache"))
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("PYTEST_ADDOPTS", "-p no:xdist -p no:xdist.looponfail -p no:anyio")
        yield


@pytest.fixture(scope="session")
def board_kata():
    return manifest.load("mancala")


@pytest.fixture(scope="session")
def sandbox():
    try:
        bubblewrap([])
    except Problem:
        need(False, "a working bubblewrap")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    need(program, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu", "--disable-quic"],
            chromium_sandbox=False,
        )


@pytest.fixture
def visit(browser):
    """Open a file. Afterwards, check that it asked for nothing else and opened no dialog."""
    pages, events = [], []

    def open_page(path, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request))
        page.on("dialog", lambda dialog: (events.append(dialog), dialog.dismiss()))
        page.goto(path.as_uri())
        pages.append(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []
