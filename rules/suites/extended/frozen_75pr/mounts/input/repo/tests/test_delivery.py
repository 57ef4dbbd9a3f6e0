import unittest

from larder import delivery


class Delivery(unittest.TestCase):
    def test_van_can_take(self):
        self.assertEqual(delivery.van_can_take([4, 6], 10), True)
