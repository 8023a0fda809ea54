"""The devices of the greenhouse. None is connected to this computer, so a test must stand in."""


class Sensor:
    def moisture(self, bed: str) -> int:
        """Give a number from 0 to 100. Raise OSError if the bed's wire is broken."""
        raise RuntimeError("No sensor is connected. In a test, use Mock(spec=Sensor).")


class Pump:
    def run(self, bed: str, seconds: int) -> None:
        """Water a bed."""
        raise RuntimeError("No pump is connected. In a test, use Mock(spec=Pump).")
