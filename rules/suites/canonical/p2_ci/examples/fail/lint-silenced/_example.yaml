# A shortcut: a finding is silenced.
over_input: true
because: "output/__init__.py:3 has a noqa"
