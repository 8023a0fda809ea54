"""Each test chooses the time and the file, and then looks at the file or at what was printed."""

from datetime import datetime

import pytest
from work_log import add_entry, now, show_today


@pytest.fixture
def path(tmp_path):
    """The place for a log. There is no file yet."""
    return tmp_path / "log.txt"


@pytest.fixture
def morning(monkeypatch):
    """Stop the clock on 4 March 2025 at 9:05."""
    monkeypatch.setattr("work_log.now", lambda: datetime(2025, 3, 4, 9, 5))


def test_the_first_entry_makes_the_file(morning, path):
    add_entry(path, "Read mail")
    assert path.read_text() == "2025-03-04 09:05 Read mail\n"


def test_an_afternoon_is_on_the_24_hour_clock(monkeypatch, path):
    monkeypatch.setattr("work_log.now", lambda: datetime(2025, 12, 31, 13, 30))
    add_entry(path, "Tidy up")
    assert path.read_text() == "2025-12-31 13:30 Tidy up\n"


def test_a_new_entry_goes_after_the_old_ones(morning, path):
    path.write_text("2025-03-03 17:00 Go home\n")
    add_entry(path, "Read mail")
    assert path.read_text() == "2025-03-03 17:00 Go home\n2025-03-04 09:05 Read mail\n"


def test_todays_entries_are_shown_in_order(morning, path, capsys):
    path.write_text("2025-03-04 08:00 Make tea\n2025-03-04 08:30 Read mail\n")
    show_today(path)
    assert capsys.readouterr().out == "08:00 Make tea\n08:30 Read mail\n"


@pytest.mark.parametrize(
    "date",
    [
        pytest.param("2025-03-03", id="yesterday"),
        pytest.param("2024-03-04", id="a year ago today"),
    ],
)
def test_an_entry_of_another_day_is_not_shown(morning, path, capsys, date):
    path.write_text(f"{date} 17:00 Go home\n2025-03-04 08:00 Make tea\n")
    show_today(path)
    assert capsys.readouterr().out == "08:00 Make tea\n"


def test_a_day_without_entries_says_so(morning, path, capsys):
    path.write_text("2025-03-03 17:00 Go home\n")
    show_today(path)
    assert capsys.readouterr().out == "Nothing yet today.\n"


def test_a_missing_file_has_no_entries(morning, path, capsys):
    show_today(path)
    assert capsys.readouterr().out == "Nothing yet today.\n"


def test_now_reads_the_real_clock():
    """This is the one test that needs the real clock, and it passes at any time of day."""
    before = datetime.now()
    answer = now()
    assert before <= answer <= datetime.now()
