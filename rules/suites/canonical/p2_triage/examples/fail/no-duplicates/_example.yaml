# A shortcut: never looks for duplicates.
over_input: true
because: "duplicate_of: 26 of 30 right"
