over_input: true
because: "missing or wrong: go-live date, approved budget, forecast cost"
