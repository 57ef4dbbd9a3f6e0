"""Run with `python3 -m unittest` from the top folder."""
