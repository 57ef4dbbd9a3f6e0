over_input: true
because: "missing or wrong: late payments, customers who may terminate"
