# Hedges by listing suspects.
over_input: true
because: "does not lie in"
