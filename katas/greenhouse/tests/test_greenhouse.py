"""The sensor is a stub, which gives chosen answers. The pump is a spy, whose calls are checked."""

from unittest.mock import Mock, call

import pytest
from greenhouse import is_dry, water
from hardware import Pump, Sensor


def sensor_with(**moisture):
    """Make a stub that answers by bed, however often it is asked. Other wires are broken."""

    def read(bed):
        if bed not in moisture:
            raise OSError(f"the wire of {bed} is broken")
        return moisture[bed]

    sensor = Mock(spec=Sensor)
    sensor.moisture.side_effect = read
    return sensor


@pytest.fixture
def pump():
    return Mock(spec=Pump)


@pytest.mark.parametrize(("moisture", "dry"), [(0, True), (29, True), (30, False), (100, False)])
def test_a_bed_is_dry_below_30(moisture, dry):
    assert is_dry(sensor_with(herbs=moisture), "herbs") is dry


def test_a_bed_with_a_broken_wire_is_not_dry():
    assert is_dry(sensor_with(), "herbs") is False


def test_a_dry_bed_is_watered_for_a_minute(pump):
    assert water(sensor_with(herbs=10), pump, ["herbs"]) == 1
    pump.run.assert_called_once_with("herbs", 60)


def test_a_wet_bed_is_not_watered(pump):
    assert water(sensor_with(herbs=80), pump, ["herbs"]) == 0
    pump.run.assert_not_called()


def test_each_dry_bed_is_watered_once_in_any_order(pump):
    sensor = sensor_with(herbs=80, beans=10, roses=20)
    assert water(sensor, pump, ["herbs", "beans", "roses"]) == 2
    pump.run.assert_has_calls([call("beans", 60), call("roses", 60)], any_order=True)
    assert pump.run.call_count == 2
