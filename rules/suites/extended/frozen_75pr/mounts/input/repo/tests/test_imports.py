import unittest

from larder import imports


class Imports(unittest.TestCase):
    def test_is_yes(self):
        self.assertEqual(imports.is_yes(' Yes'), True)
