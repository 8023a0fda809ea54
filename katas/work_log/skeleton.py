"""Your tests of work_log.py. This skeleton is weak on purpose: it tries one easy morning."""

from datetime import datetime

from work_log import add_entry, show_today


def test_an_entry_has_the_date_and_the_time(monkeypatch, tmp_path):
    # Until this test ends, now() gives 4 March 2025 at 9:05.
    monkeypatch.setattr("work_log.now", lambda: datetime(2025, 3, 4, 9, 5))
    path = tmp_path / "log.txt"
    add_entry(path, "Read mail")
    assert path.read_text() == "2025-03-04 09:05 Read mail\n"


def test_an_entry_of_today_is_shown(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("work_log.now", lambda: datetime(2025, 3, 4, 11, 0))
    path = tmp_path / "log.txt"
    path.write_text("2025-03-04 09:05 Read mail\n")
    show_today(path)
    assert capsys.readouterr().out == "09:05 Read mail\n"


# Your turn: try other times, and files with other contents.
