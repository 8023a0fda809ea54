"""An instructor's suite, with two flaws on purpose: no month ends, and one test demands a style."""

from datetime import date
from unittest.mock import Mock

import pytest
from rentals import chase, deposit, return_by


def test_a_week():
    assert return_by(date(2025, 6, 2)) == date(2025, 6, 9)


def test_the_most_tools():
    assert deposit(2) == 10


def test_one_too_many():
    with pytest.raises(ValueError):
        deposit(3)


def test_far_too_many():
    with pytest.raises(ValueError):
        deposit(9)


@pytest.mark.parametrize(("days_late", "pages"), [(2, 0), (3, 1), (30, 1)])
def test_who_is_chased(days_late, pages):
    chase(pager := Mock(), "c1", days_late)
    assert pager.page.call_count == pages


def test_the_customer_is_paged():
    chase(pager := Mock(), "c1", 5)
    assert pager.page.call_args.args[0] == "c1"
