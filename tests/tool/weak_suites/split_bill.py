"""Weak on purpose: it has the examples that come to mind, and no property."""

from split_bill import from_text, split, to_text


def test_an_even_split():
    assert split(3000, 4) == [750, 750, 750, 750]


def test_an_uneven_split():
    assert sorted(split(1000, 3)) == [333, 333, 334]


def test_to_text():
    assert [to_text(pence) for pence in [99, 1250, 10075]] == ["0.99", "12.50", "100.75"]


def test_from_text():
    assert [from_text(text) for text in ["0.99", "12.50", "100.75"]] == [99, 1250, 10075]
