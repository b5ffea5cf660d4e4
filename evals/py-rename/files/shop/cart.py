"""A saved cart is a JSON list of lines, such as {"rule": "calc", "args": [250, 2]}."""

import json

from . import prices


def total(saved):
    return sum(getattr(prices, line["rule"])(*line["args"]) for line in json.loads(saved))
