"""Prints what was spent in each category of a CSV file."""

import sys
from decimal import Decimal


def totals(path):
    with open(path, encoding="utf-8") as file:
        names, *rows = [line.rstrip("\n").split(",") for line in file]
    spent = {}
    for row in rows:
        entry = dict(zip(names, row))
        spent[entry["category"]] = spent.get(entry["category"], 0) + Decimal(entry["amount"])
    return spent


if __name__ == "__main__":
    for category, amount in sorted(totals(sys.argv[1]).items()):
        print(f"{category}: {amount:.2f}")
