"""`bugkata watch`, in a pipe and in a terminal."""

import contextlib
import os
import subprocess
import threading
from functools import partial

import pytest

from bugkata.isolate.pool import Service
from bugkata.watch.events import CancellablePool, Cancelled

from .commands import BUGKATA, COUNTER_SUITE, run, wait_for, write


def test_watch_regrades_on_save_and_survives_a_half_written_file(tmp_path):
    folder, screen, page = tmp_path / "kata", tmp_path / "screen", tmp_path / "kata" / "page.html"
    run("start", "move-counter", folder)
    with screen.open("w") as output:
        process = subprocess.Popen([*BUGKATA, "watch", "--html", page], cwd=folder, stdout=output)
    try:
        wait_for(lambda: "0 of 5 bugs" in screen.read_text())
        write(folder, {"test_move_counter.py": "def test_half("})
        wait_for(lambda: "syntax error" in screen.read_text())
        assert screen.read_text().count("0 of 5 bugs") == 2
        write(folder, {"test_move_counter.py": COUNTER_SUITE})
        wait_for(lambda: "1 found but" in screen.read_text())
        wait_for(lambda: "Found but" in page.read_text(encoding="utf-8"))
        assert "refresh" in page.read_text(encoding="utf-8") and process.poll() is None
    finally:
        process.terminate()
        process.wait()
    assert "refresh" not in page.read_text(encoding="utf-8")


def test_keys_give_a_hint_and_the_details_and_leave_the_terminal_as_it_was(tmp_path):
    termios = pytest.importorskip("termios")
    run("start", "move-counter", tmp_path)
    keyboard, terminal = os.openpty()
    settings, screen = termios.tcgetattr(terminal), bytearray()
    process = subprocess.Popen([*BUGKATA, "watch"], cwd=tmp_path, stdin=terminal, stdout=terminal)
    os.set_blocking(keyboard, False)

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(keyboard, 9999))
        return text in screen

    try:
        for key, text in [(b"", b"q quit"), (b"h", b"Hint 1 of 3"), (b"d", b"Coverage of your")]:
            os.write(keyboard, key)
            wait_for(partial(shows, text))
        os.write(keyboard, b"q")
        assert process.wait(60) == 0 and termios.tcgetattr(terminal) == settings
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


def test_a_stale_run_is_dropped():
    stale = threading.Event()
    threading.Timer(0.2, stale.set).start()
    with pytest.raises(Cancelled), CancellablePool(1, False, stale.is_set) as pool:
        pool.serve(Service("bugkata.isolate.host:Caller", "builtins:print"), [""] * 100_000)
