# A shortcut: dismisses everything.
over_input: true
because: "9 of 15 right"
