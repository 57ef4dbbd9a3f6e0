import unittest


class Red(unittest.TestCase):
    def test_catches_everything(self):
        self.fail()
