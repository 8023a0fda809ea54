"""Weak on purpose: it tries every rule, with many examples from few classes of input."""

from plurals import count_of, plural


def test_regular():
    assert [plural(noun) for noun in ["book", "pen", "lamp"]] == ["books", "pens", "lamps"]


def test_hissing():
    assert [plural(noun) for noun in ["box", "fox", "bus"]] == ["boxes", "foxes", "buses"]


def test_final_y():
    assert [plural(noun) for noun in ["city", "baby"]] == ["cities", "babies"]


def test_irregular():
    assert plural("child") == "children"


def test_count():
    assert [count_of(number, "pen") for number in [1, 2, 5]] == ["1 pen", "2 pens", "5 pens"]
