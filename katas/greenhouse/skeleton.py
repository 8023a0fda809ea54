"""Your tests of greenhouse.py. This skeleton is weak on purpose: it never looks at the pump."""

from unittest.mock import Mock

from greenhouse import is_dry, water
from hardware import Pump, Sensor


def test_a_moisture_of_10_is_dry():
    # A stub. It has the methods of a Sensor, and gives the answer that you choose.
    sensor = Mock(spec=Sensor)
    sensor.moisture.return_value = 10
    assert is_dry(sensor, "herbs") is True


def test_a_dry_bed_is_counted():
    sensor = Mock(spec=Sensor)
    sensor.moisture.return_value = 10
    # This one does nothing, but it remembers each call. So it can be your spy.
    pump = Mock(spec=Pump)
    assert water(sensor, pump, ["herbs"]) == 1


# Your turn: let the sensor give other answers, or fail. Ask the pump what it was told to do.
