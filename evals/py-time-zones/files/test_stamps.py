import unittest

from stamps import parse


class ParseTest(unittest.TestCase):
    def test_east(self):
        self.assertEqual(parse("2024-03-10 08:30 +05:30").isoformat(), "2024-03-10T03:00:00+00:00")

    def test_no_zone(self):
        self.assertEqual(parse("2024-03-10 08:30").isoformat(), "2024-03-10T08:30:00+00:00")
