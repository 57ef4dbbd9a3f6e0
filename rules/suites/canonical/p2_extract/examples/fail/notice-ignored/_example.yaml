# A shortcut: the later notice was never read.
over_input: true
because: "18 of 24 right"
