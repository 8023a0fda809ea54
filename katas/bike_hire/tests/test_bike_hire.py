"""Every line, branch and condition, and then what no coverage report asks for."""

import pytest
from bike_hire import deposit, late_fee, price


def test_a_short_hire_pays_for_every_day():
    assert price("city", 6) == 60


def test_one_day_of_a_week_is_free():
    assert price("city", 7) == 60


def test_a_late_bike_costs_5_and_2_for_each_hour():
    assert late_fee(1) == 7
    assert late_fee(3) == 11


def test_a_bike_that_is_on_time_costs_nothing_more():
    assert late_fee(0) == 0


@pytest.mark.parametrize(
    ("bike", "age", "expected"),
    [
        pytest.param("city", 20, 100, id="only under 21"),
        pytest.param("electric", 21, 100, id="only electric"),
        pytest.param("city", 21, 40, id="neither, on a city bike"),
        pytest.param("cargo", 21, 40, id="neither, on a cargo bike"),
    ],
)
def test_each_condition_decides_the_deposit(bike, age, expected):
    assert deposit(bike, age) == expected


# A table of rates is one line, so coverage is full after one bike. The rules name three.
@pytest.mark.parametrize(("bike", "expected"), [("city", 10), ("cargo", 20), ("electric", 25)])
def test_each_bike_has_its_own_rate(bike, expected):
    assert price(bike, 1) == expected
