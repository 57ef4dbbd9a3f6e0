over_input: true
because: "9 of 12 answers"
