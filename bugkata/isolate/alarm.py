"""Interrupting the main thread of this process once it has used some CPU time."""

import _thread
import signal
import sys
from collections.abc import Callable
from time import process_time, sleep

from bugkata.isolate.system import FORKS, native

_AGAIN_SECONDS = 0.05

if sys.platform == "linux":
    from signal import ITIMER_PROF, setitimer


class Alarm:
    """Calls a function in the main thread when the time is up, and again every 50 ms."""

    def __init__(self, ring: Callable[[], None]) -> None:
        self._deadline = 0.0
        signal.signal(native.ALARM, lambda *_: ring() if self._deadline else None)
        if not FORKS:
            _thread.start_new_thread(self._watch, ())

    def set(self, seconds: float) -> None:
        """Start the alarm, or stop it with 0."""
        self._deadline = seconds and process_time() + seconds
        if sys.platform == "linux" and FORKS:
            setitimer(ITIMER_PROF, seconds, _AGAIN_SECONDS)

    def _watch(self) -> None:
        while True:
            sleep(_AGAIN_SECONDS)
            if 0 < self._deadline < process_time():
                _thread.interrupt_main(native.ALARM)
