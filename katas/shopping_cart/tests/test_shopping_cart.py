"""Each method once, twice, and before or after the others."""

import pytest
from shopping_cart import Cart


@pytest.fixture
def cart():
    """Two teas and a cake, which cost 7 pounds."""
    cart = Cart()
    cart.add("tea", 2)
    cart.add("cake", 1)
    return cart


def test_a_new_cart_is_empty():
    cart = Cart()
    assert cart.quantity("tea") == 0
    assert cart.voucher() == 0
    assert cart.total() == 0


def test_the_total_counts_every_item(cart):
    cart.add("soup", 1)
    assert cart.total() == 12


def test_adding_an_item_again_adds_to_its_quantity(cart):
    cart.add("tea", 1)
    assert cart.quantity("tea") == 3


def test_remove_takes_out_all_of_one_item(cart):
    cart.remove("tea")
    assert cart.quantity("tea") == 0
    assert cart.total() == 3


def test_removing_an_item_again_does_nothing(cart):
    cart.remove("tea")
    cart.remove("tea")
    assert cart.total() == 3


def test_a_voucher_comes_off_the_total(cart):
    cart.use_voucher(2)
    assert cart.total() == 5


def test_a_second_voucher_replaces_the_first(cart):
    cart.use_voucher(2)
    cart.use_voucher(1)
    assert cart.voucher() == 1
    assert cart.total() == 6


def test_a_voucher_counts_for_items_that_are_added_later():
    cart = Cart()
    cart.use_voucher(2)
    cart.add("soup", 1)
    assert cart.total() == 3


def test_the_total_stops_at_0_when_items_go_after_a_voucher(cart):
    cart.use_voucher(5)
    cart.remove("tea")
    assert cart.total() == 0


def test_clear_takes_out_every_item(cart):
    cart.clear()
    assert cart.quantity("tea") == 0
    assert cart.total() == 0


def test_the_next_order_after_clear_has_no_voucher(cart):
    cart.use_voucher(2)
    cart.clear()
    cart.add("soup", 1)
    assert cart.total() == 5
