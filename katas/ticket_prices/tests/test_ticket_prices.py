"""Both sides of every boundary, and the ends of each range."""

import pytest
from ticket_prices import discount, is_open, price


@pytest.mark.parametrize(
    ("age", "expected"),
    [
        pytest.param(0, 0, id="a baby"),
        pytest.param(2, 0, id="the last free age"),
        pytest.param(3, 6, id="the youngest child who pays"),
        pytest.param(15, 6, id="the oldest child"),
        pytest.param(16, 12, id="the youngest adult"),
        pytest.param(64, 12, id="the oldest adult"),
        pytest.param(65, 8, id="the youngest senior"),
    ],
)
def test_price_at_each_boundary(age, expected):
    assert price(age) == expected


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        pytest.param(1, 0, id="one person"),
        pytest.param(9, 0, id="the largest group without a discount"),
        pytest.param(10, 10, id="the smallest group with 10 percent"),
        pytest.param(25, 10, id="the largest group with 10 percent"),
        pytest.param(26, 20, id="the smallest group with 20 percent"),
    ],
)
def test_discount_at_each_boundary(people, expected):
    assert discount(people) == expected


@pytest.mark.parametrize(
    ("hour", "expected"),
    [
        pytest.param(8, False, id="the hour before opening"),
        pytest.param(9, True, id="opening time"),
        pytest.param(16, True, id="the hour before closing"),
        pytest.param(17, False, id="closing time"),
    ],
)
def test_is_open_at_each_boundary(hour, expected):
    assert is_open(hour) == expected
