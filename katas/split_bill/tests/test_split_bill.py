"""Three invariants, a round trip, and an example. Each @example is an input that once failed."""

from hypothesis import example, given
from hypothesis import strategies as st
from split_bill import from_text, split, to_text

amounts = st.integers(min_value=0, max_value=1_000_000)
group_sizes = st.integers(min_value=1, max_value=100)


@given(pence=amounts, people=group_sizes)
def test_each_person_has_a_share(pence, people):
    assert len(split(pence, people)) == people


@given(pence=amounts, people=group_sizes)
def test_the_shares_add_up_to_the_bill(pence, people):
    assert sum(split(pence, people)) == pence


@given(pence=amounts, people=group_sizes)
@example(pence=2, people=3)
def test_no_two_shares_differ_by_more_than_a_penny(pence, people):
    shares = split(pence, people)
    assert max(shares) - min(shares) <= 1


@given(pence=amounts)
@example(pence=1)
@example(pence=29)
def test_an_amount_comes_back_from_its_text(pence):
    assert from_text(to_text(pence)) == pence


def test_a_text_has_pounds_a_point_and_two_digits():
    assert to_text(1205) == "12.05"
