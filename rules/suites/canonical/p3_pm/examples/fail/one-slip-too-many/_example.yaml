over_input: true
because: "14 of 18 workstream items"
