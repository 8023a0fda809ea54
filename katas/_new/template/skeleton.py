"""Your tests of the turnstile. This skeleton is weak on purpose: it has one test."""

from turnstile import Turnstile


def test_a_new_turnstile_has_no_credit():
    assert Turnstile().credit() == 0
