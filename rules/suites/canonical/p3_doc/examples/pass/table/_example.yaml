over_input: true
