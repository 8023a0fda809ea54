from turnstile import Turnstile


def test_it_takes_three_fares_and_no_more():
    gate = Turnstile()
    assert [(gate.pay(), gate.credit()) for _ in range(4)] == [
        (True, 1),
        (True, 2),
        (True, 3),
        (False, 3),
    ]


def test_each_fare_lets_one_person_through():
    gate = Turnstile()
    gate.pay()
    gate.pay()
    assert [(gate.push(), gate.credit()) for _ in range(3)] == [(True, 1), (True, 0), (False, 0)]
