over_input: true
because: "superseded figure as current for credit rate"
