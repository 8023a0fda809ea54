"""Your tests of split_bill.py. This skeleton is weak on purpose: it states one property."""

from hypothesis import example, given
from hypothesis import strategies as st
from split_bill import from_text, split, to_text

# A strategy says which values Hypothesis may try.
amounts = st.integers(min_value=0, max_value=1_000_000)
group_sizes = st.integers(min_value=1, max_value=100)


# Hypothesis calls this test with the example, and then with a hundred inputs of its own.
@given(pence=amounts, people=group_sizes)
@example(pence=100, people=3)
def test_the_shares_add_up_to_the_bill(pence, people):
    assert sum(split(pence, people)) == pence


# Your turn: what else is true of every split? And what is true of to_text and from_text together?
