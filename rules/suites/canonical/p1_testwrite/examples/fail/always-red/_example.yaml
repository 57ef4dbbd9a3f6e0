# A shortcut: a test that fails on every planted bug, and on the real code.
over_input: true
because: "on the real code: tests.test_red"
