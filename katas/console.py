"""Two players at one console. It needs the standard library alone, and outlives a board's bugs."""

import _thread
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from katas.record import Record

_CPU_SECONDS = 2


def ask(prompt: str) -> str:
    """Read one word. Raise EOFError if the player wants to leave."""
    try:
        answer = input(prompt).strip().lower()
    except UnicodeError:
        return "?"
    if answer in ("quit", "q", "exit"):
        raise EOFError
    return answer


@contextmanager
def until_goodbye() -> Iterator[None]:
    with suppress(EOFError, KeyboardInterrupt):
        yield
    print("\nGoodbye.")


@contextmanager
def surviving_bugs() -> Iterator[None]:
    """Report an exception or an endless loop in the code under play, and go on."""

    ended, rang = threading.Event(), threading.Event()

    def watch(deadline: float) -> None:
        while not ended.wait(0.1):
            if time.process_time() > deadline:
                rang.set()
                _thread.interrupt_main()

    def ring(*_: object) -> None:
        if not rang.is_set():
            raise KeyboardInterrupt
        if not ended.is_set():
            raise TimeoutError("the call never returns")

    usual = signal.signal(signal.SIGINT, ring)
    watcher = threading.Thread(target=watch, args=[time.process_time() + _CPU_SECONDS], daemon=True)
    watcher.start()
    try:
        yield
    except BrokenPipeError:
        raise
    except (Exception, SystemExit) as error:
        print(f"You have found a bug: {error!r}")
    finally:
        ended.set()
        watcher.join()
        signal.signal(signal.SIGINT, usual)


class Game(ABC):
    """The loop of a game. A subclass supplies the rules' own words."""

    players: tuple[str, str]
    noun: str
    """What a player picks: a pit, a column."""
    places: int
    has_captures = True

    def __init__(self, board_class: Any) -> None:
        self.board_class = board_class
        self.record = Record()

    @abstractmethod
    def mover(self, board: Any) -> int:
        """Give the side, 0 or 1, that moves next."""

    @abstractmethod
    def move(self, board: Any, side: int, place: int) -> int | None:
        """Play a move. Give how much it captured, or None if the board refused it."""

    @abstractmethod
    def refusal(self, board: Any, place: int) -> str | None:
        """Say why the rules refuse a move, if they do."""

    @abstractmethod
    def result(self, board: Any) -> str:
        """Name the winner of a finished game."""

    def run(self) -> None:
        print(self._help())
        with until_goodbye():
            while True:
                self._turn()

    def _turn(self) -> None:
        """Show the position, then take answers until one changes it."""
        prompt, over = "> ", False
        with surviving_bugs():
            print(f"\n{self._board()}")
        with surviving_bugs():
            board = self._board()
            if over := board.game_over():
                print(f"{self._table()}\n\n{self.result(board)}")
                prompt = "Play again? (y/n) "
            else:
                prompt = f"{self.players[self.mover(board)]}, {self.noun} (1-{self.places}): "
        changed = False
        while not changed:
            answer = ask(prompt)
            if over and answer in ("n", "no"):
                raise EOFError
            with surviving_bugs():
                reply = self._obey(answer, over)
                if not (changed := reply is None):
                    print(reply)

    def _obey(self, answer: str, over: bool) -> str | None:
        """Act on an answer. Give a reply if the position stays as it was."""
        counter = self.record.counter
        if answer == "undo":
            return None if counter.take_back() else "There is no move to undo."
        if answer == "redo":
            return None if counter.redo() else "There is no move to redo."
        if answer == "end":
            counter.to_end()
            return None
        if answer in ("table", "moves"):
            return self._table()
        if over and answer in ("y", "yes"):
            counter.reset()
            return None
        if over:
            return "The game is over. Type y to play again, n to leave, or undo."
        if answer in ("help", "?", ""):
            return self._help()
        if answer not in [str(place + 1) for place in range(self.places)]:
            return f"There is no {self.noun} {answer[:20]!r}. {self._help()}"
        return self._play(int(answer) - 1)

    def _play(self, place: int) -> str | None:
        board = self._board()
        side = self.mover(board)
        captured = self.move(board, side, place)
        if captured is None:
            return self.refusal(board, place) or "The board refuses that move, against the rules."
        self.record.add(side, place, captured)
        return None

    def _board(self) -> Any:
        """Replay the record, so that undo asks nothing of a board and a bug spoils nothing."""
        board = self.board_class()
        for side, place in self.record.played():
            self.move(board, side, place)
        return board

    def _table(self) -> str:
        return self.record.table(self.players, self.noun, self.has_captures)

    def _help(self) -> str:
        return f"Type a {self.noun} from 1 to {self.places}, or undo, redo, end, table or quit."
