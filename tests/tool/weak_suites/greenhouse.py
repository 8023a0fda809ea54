"""Weak on purpose: it checks what the functions return, and never looks at the pump."""

from unittest.mock import Mock

from greenhouse import is_dry, water


def sensor_with(moisture):
    sensor = Mock()
    sensor.moisture.return_value = moisture
    return sensor


def test_dry_and_wet():
    assert is_dry(sensor_with(29), "herbs")
    assert not is_dry(sensor_with(30), "herbs")


def test_the_count():
    assert water(sensor_with(10), Mock(), ["herbs", "beans"]) == 2
    assert water(sensor_with(80), Mock(), ["herbs", "beans"]) == 0
