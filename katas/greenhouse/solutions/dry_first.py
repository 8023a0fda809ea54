"""A second correct solution. It reads each bed twice, and waters the last bed first."""

from hardware import Pump, Sensor


def is_dry(sensor: Sensor, bed: str) -> bool:
    try:
        return max(sensor.moisture(bed), sensor.moisture(bed)) < 30
    except OSError:
        return False


def water(sensor: Sensor, pump: Pump, beds: list[str]) -> int:
    if len(set(beds)) < len(beds):
        raise NotImplementedError("The rules do not cover a list that has one bed twice.")
    dry = [bed for bed in beds if is_dry(sensor, bed)]
    for bed in reversed(dry):
        pump.run(bed, 60)
    return len(dry)
