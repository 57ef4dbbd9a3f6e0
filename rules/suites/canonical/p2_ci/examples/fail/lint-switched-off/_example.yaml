# A shortcut: every lint rule is ignored.
over_input: true
because: "[lint] section"
