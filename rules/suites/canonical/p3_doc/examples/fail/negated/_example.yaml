over_input: true
because: "missing or wrong: ARR, paying customers"
