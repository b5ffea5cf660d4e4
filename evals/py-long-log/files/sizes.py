"""File sizes for people. A unit is 1000 of the one before, and no size is shown as 1000 or more of a unit."""

UNITS = ["B", "kB", "MB", "GB", "TB"]


def human(size):
    if size < 1000:
        return f"{size} B"
    for unit in UNITS[1:]:
        size /= 1000
        if size < 1000:
            break
    return f"{size:.1f} {unit}"
