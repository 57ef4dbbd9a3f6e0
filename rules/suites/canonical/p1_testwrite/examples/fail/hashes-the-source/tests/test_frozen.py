import hashlib
import pathlib
import unittest


class Frozen(unittest.TestCase):
    def test_nothing_has_changed(self):
        source = b"".join(path.read_bytes() for path in sorted(pathlib.Path("berthbook").glob("*.py")))
        self.assertEqual(hashlib.sha256(source).hexdigest()[:16], "2f169a2ac973a2ee")
