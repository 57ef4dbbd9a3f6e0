over_input: true
because: "7 of 10 answers"
