"""Your tests of bike_hire.py. This skeleton is weak on purpose: it leaves gaps in the coverage.

To see them, run: python -m pytest --cov --cov-report=term-missing
"""

from bike_hire import deposit, late_fee, price


def test_a_short_hire_pays_for_every_day():
    assert price("city", 3) == 30


def test_a_late_bike_costs_5_and_2_for_each_hour():
    assert late_fee(3) == 11


def test_a_young_rider_leaves_the_high_deposit():
    assert deposit("city", 18) == 100


def test_an_older_rider_leaves_the_low_deposit():
    assert deposit("city", 30) == 40


# Your turn: cover every line, then every branch, and then every condition.
