from .prices import calc


def line(name, cents, count):
    return f"{count} x {name}: {calc(cents, count) / 100:.2f}"
