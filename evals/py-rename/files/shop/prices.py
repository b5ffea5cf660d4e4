"""All amounts are in cents."""


def calc(cents, count, percent_off=0):
    return cents * count * (100 - percent_off) // 100


def calc_tax(cents, count):
    return calc(cents, count) // 5
