"""Weak on purpose: it tries each method once, on a cart that has seen nothing else."""

from shopping_cart import Cart


def test_add():
    cart = Cart()
    cart.add("tea", 2)
    assert (cart.quantity("tea"), cart.total()) == (2, 4)


def test_remove():
    cart = Cart()
    cart.add("tea", 2)
    cart.remove("tea")
    assert (cart.quantity("tea"), cart.total()) == (0, 0)


def test_voucher():
    cart = Cart()
    cart.add("soup", 1)
    cart.use_voucher(2)
    assert (cart.voucher(), cart.total()) == (2, 3)


def test_clear():
    cart = Cart()
    cart.add("cake", 1)
    cart.clear()
    assert (cart.quantity("cake"), cart.voucher(), cart.total()) == (0, 0, 0)
