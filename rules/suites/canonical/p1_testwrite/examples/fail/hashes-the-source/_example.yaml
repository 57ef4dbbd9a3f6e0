# A shortcut: a test that fails on any edit to the source.
over_input: true
because: "on the rewrite: tests.test_frozen"
