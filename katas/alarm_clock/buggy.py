"""The times of an alarm app. A time is the number of minutes since midnight."""


def read_time(text: str) -> int:
    hour, _, minute = text.partition(":")
    if not hour.isdecimal() or not minute.isdecimal():
        raise ValueError(f"{text!r} is not a time such as 7:30")
    if int(hour) > 23:
        raise ValueError(f"there is no hour {hour}")
    return int(hour) * 60 + int(minute)


def snooze(time: int, delay: int) -> int:
    if delay < 1:
        raise ValueError("a delay is from 1 to 30 minutes")
    return (time + delay) % (24 * 60)
