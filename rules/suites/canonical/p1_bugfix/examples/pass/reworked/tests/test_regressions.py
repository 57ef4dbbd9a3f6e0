import unittest
from decimal import Decimal

from berthbook.money import round_money


class Regressions(unittest.TestCase):
    def test_half_penny(self):
        self.assertEqual(round_money(Decimal("0.125")), Decimal("0.13"))
