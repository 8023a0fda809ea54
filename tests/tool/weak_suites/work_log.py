"""Weak on purpose: it uses the real clock, so it cannot compare a whole line."""

from work_log import add_entry, show_today


def test_an_entry_is_written(tmp_path):
    add_entry(tmp_path / "log.txt", "Read mail")
    assert "Read mail" in (tmp_path / "log.txt").read_text()


def test_showing_raises_nothing(tmp_path):
    show_today(tmp_path / "log.txt")
