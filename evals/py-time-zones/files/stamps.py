"""Timestamps as the field app writes them: `2024-03-10 08:30 +05:30`."""

from datetime import datetime, timedelta, timezone


def parse_zone(text):
    if text == "Z":
        return timezone.utc
    hours, minutes = text.split(":")
    return timezone(timedelta(hours=int(hours), minutes=int(minutes)))


def parse(text):
    """The moment, in UTC."""
    day, time, zone = text.split()
    local = datetime.strptime(f"{day} {time}", "%Y-%m-%d %H:%M")
    return local.replace(tzinfo=parse_zone(zone)).astimezone(timezone.utc)
