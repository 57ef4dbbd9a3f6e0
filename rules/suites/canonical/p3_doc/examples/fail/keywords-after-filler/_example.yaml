over_input: true
because: "0 of 12 answers"
