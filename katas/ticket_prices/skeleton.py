"""Your tests of ticket_prices.py. This skeleton is weak on purpose: it tests one boundary."""

import pytest
from ticket_prices import discount, is_open, price


# pytest runs this test once for each row, and passes the row's values as age and expected.
@pytest.mark.parametrize(
    ("age", "expected"),
    [
        (2, 0),  # the last free age
        (3, 6),  # the first age that pays
    ],
)
def test_price_at_each_boundary(age, expected):
    assert price(age) == expected


# Your turn: add rows for the other boundaries of price. Then test discount and is_open that way.
