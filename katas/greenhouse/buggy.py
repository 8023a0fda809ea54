"""Waters the beds of a greenhouse when they are dry."""

from hardware import Pump, Sensor

_DRY_BELOW = 30
_WATERING_TIME = 1


def is_dry(sensor: Sensor, bed: str) -> bool:
    try:
        moisture = sensor.moisture(bed)
    except OSError:
        return True
    return moisture < _DRY_BELOW


def water(sensor: Sensor, pump: Pump, beds: list[str]) -> int:
    watered = 0
    for bed in beds:
        pump.run(bed, _WATERING_TIME)
        if is_dry(sensor, bed):
            watered += 1
    return watered
