"""Waters the beds of a greenhouse when they are dry."""

from hardware import Pump, Sensor

_DRY_BELOW = 30
_WATERING_TIME = 60


def is_dry(sensor: Sensor, bed: str) -> bool:
    try:
        moisture = sensor.moisture(bed)
    except OSError:
        return False
    return moisture < _DRY_BELOW


def water(sensor: Sensor, pump: Pump, beds: list[str]) -> int:
    watered = 0
    for bed in beds:
        if is_dry(sensor, bed):
            pump.run(bed, _WATERING_TIME)
            watered += 1
    return watered
