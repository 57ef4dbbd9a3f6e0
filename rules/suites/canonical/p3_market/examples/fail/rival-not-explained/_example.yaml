# The memo names the subject, but says that the rival is sound on it.
over_input: true
because: "why Lockmoor lost"
