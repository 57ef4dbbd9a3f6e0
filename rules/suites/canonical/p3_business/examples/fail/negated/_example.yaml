over_input: true
because: "missing or wrong: revenue growth, net retention"
