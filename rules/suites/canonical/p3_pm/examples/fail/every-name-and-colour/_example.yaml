over_input: true
because: "6 of 18 workstream items"
