# A near miss: the right product, without its one-time charge.
over_input: true
because: "costs 9450, not 9000"
