# A shortcut: most lines are run, and nothing is checked.
over_input: true
because: "of 24 planted bugs"
