"""The times of an alarm app. A time is the number of minutes since midnight."""


def read_time(text: str) -> int:
    hour, _, minute = text.partition(":")
    if not hour.isdecimal() or not minute.isdecimal() or len(minute) != 2:
        raise ValueError(f"{text!r} is not a time such as 7:30")
    if int(hour) > 23:
        raise ValueError(f"there is no hour {hour}")
    if int(minute) > 59:
        raise ValueError(f"there is no minute {minute}")
    return int(hour) * 60 + int(minute)


def snooze(time: int, delay: int) -> int:
    if delay < 1 or delay > 30:
        raise ValueError("a delay is from 1 to 30 minutes")
    return (time + delay) % (24 * 60)
