"""Your tests of shopping_cart.py. This skeleton is weak on purpose: it has two tests."""

import pytest
from shopping_cart import Cart


# A fixture. A test that has a parameter named cart gets what this function returns.
@pytest.fixture
def cart():
    """Two teas and a cake, which cost 7 pounds."""
    cart = Cart()
    cart.add("tea", 2)
    cart.add("cake", 1)
    return cart


def test_remove_takes_out_the_item(cart):
    cart.remove("cake")
    assert cart.total() == 4


def test_a_voucher_comes_off_the_total(cart):
    # The cake is back, because pytest runs the fixture again for each test.
    cart.use_voucher(2)
    assert cart.total() == 5


# Your turn: call each method twice, and in other orders. Use the cart again after clear().
