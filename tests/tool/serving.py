"""Starting `bugkata serve` on loopback, and using it as the page does and as a learner does."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

from .commands import BUGKATA, ROOT

BADGE_IMPORT = "from name_badge import initials, username\n"
INITIALS_TEST = '\ndef test_initials():\n    assert initials("Ada", "Lovelace") == "A.L."\n'
USERNAME_TEST = '\ndef test_username():\n    assert username("Ada", "Lovelace") == "alovelace"\n'
WRONG_TEST = '\ndef test_no_last_dot():\n    assert initials("Ada", "Lovelace") == "A.L"\n'


def start(*arguments, cwd=None, seconds=None):
    """Start bugkata. `seconds` takes the place of the time limit on a learner's test."""
    program = [sys.executable, "-P", ROOT / "tests/tool/impatient.py"] if seconds else BUGKATA
    return subprocess.Popen(
        [*program, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"TEST_SECONDS": str(seconds)},
        stdout=subprocess.PIPE,
        text=True,
    )


class Server:
    def __init__(self, *arguments, cwd=None, seconds=None):
        self.process = start("serve", "--jobs=1", *arguments, cwd=cwd, seconds=seconds)
        self.printed = self.process.stdout.readline()
        while "--lab" in arguments and "Ctrl-C" not in self.printed and self.process.poll() is None:
            self.printed += self.process.stdout.readline()
        self.links = re.findall(r"https?://\S+", self.printed)
        assert self.links, "The server did not start."

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()
        self.process.stdout.close()


def fetch(url, body=None, **headers):
    """Give the status, the text and the headers of one response."""
    parts = urlsplit(url)
    data = body if body is None or isinstance(body, bytes | str) else json.dumps(body)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=120)) as connection:
        method = "GET" if body is None else "POST"
        connection.request(method, f"{parts.path}?{parts.query}", data, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


class Client:
    """Makes the page's requests, and keeps all that the server answers."""

    def __init__(self, link, kata):
        self.link, self.kata, self.heard = link.partition("?")[0], kata, []

    def ask(self, action, body=None, query=""):
        status, text, _ = fetch(f"{self.link}{action}?kata={self.kata}{query}", body)
        self.heard.append(text)
        return status, text

    def start(self):
        assert self.ask("start", {})[0] == 303
        return self

    def state(self):
        status, text = self.ask("state")
        assert status == 200, text
        return json.loads(text)

    def wait_until(self, condition):
        """Follow the state as the page does, which is sent it only when it has changed."""
        state, deadline = self.state(), time.monotonic() + 300
        while not condition(state):
            assert time.monotonic() < deadline, state["panel"]
            status, text = self.ask("state", query=f"&seen={state['tag']}")
            if status == 200:
                state = json.loads(text)
            elif state["place"] is None:  # During a run, the server itself waits for news.
                time.sleep(0.25)
        return state

    def file(self, name):
        return next(file for file in self.state()["files"] if file["name"] == name)

    def save(self, name, text):
        return self.ask("save", {"name": name, "text": text, "base": self.file(name)["version"]})

    def run(self, graded=True):
        assert self.ask("run", {"graded": graded})[0] == 202
        state = self.wait_until(lambda state: state["place"] is None)
        assert state["trouble"] == ""
        return state["view"]


class Tab:
    """A browser's tab. It notes errors, dialogs and requests to other servers in `oddities`."""

    def __init__(self, browser, link, width=1280, height=720, **options):
        size = {"width": width, "height": height}
        self.context = browser.new_context(viewport=size, ignore_https_errors=True, **options)
        self.context.set_default_timeout(120_000)
        self.page, self.oddities = self.context.new_page(), []
        origin = "{0.scheme}://{0.netloc}/".format(urlsplit(link))
        self.page.on("request", lambda r: r.url.startswith(origin) or self.oddities.append(r.url))
        self.page.on("pageerror", self.oddities.append)
        self.page.on("dialog", self._answer)
        self.page.goto(link)

    def _answer(self, dialog):
        if dialog.type != "beforeunload":
            self.oddities.append(dialog.message)
        dialog.accept()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        assert self.oddities == []

    def editor(self, pane):
        return self.page.locator(f"#{pane} .document:not([hidden]) .cm-content")

    def type(self, pane, text, instead=False):
        self.editor(pane).focus()
        self.page.keyboard.press("Control+a" if instead else "Control+End")
        self.page.keyboard.insert_text(text)

    def run(self, keys="Control+Enter"):
        """Run, and give the next step."""
        self.settle()
        self.page.keyboard.press(keys)
        self.settle()
        return self.text("#next")

    def settle(self):
        self.page.wait_for_selector("#results[aria-busy=false] #next")

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def sees(self, text):
        self.page.get_by_text(text).first.wait_for()

    def has_in_sight(self, selector):
        """Tell whether there are such elements, and each is in the window as a whole."""
        elements = self.page.locator(selector).all()
        boxes = [element.bounding_box() for element in elements if element.is_visible()]
        height = self.page.viewport_size["height"]
        fit = [box for box in boxes if 0 <= box["y"] <= height - box["height"]]
        return len(fit) == len(elements) > 0

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
