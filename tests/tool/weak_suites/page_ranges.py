"""Weak on purpose: it tries every rule with small examples, and none of the users' reports."""

import pytest
from page_ranges import pages


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3", [3]),
        ("2-4", [2, 3, 4]),
        ("4-2", [2, 3, 4]),
        ("6-", [6, 7]),
        ("6-9", [6, 7]),
        ("5,1-2", [1, 2, 5]),
        ("1-3,2-4", [1, 2, 3, 4]),
        ("1, 3", [1, 3]),
        ("2 - 4", [2, 3, 4]),
    ],
)
def test_pages(text, expected):
    assert pages(text, 7) == expected
