over_input: true
because: "recommends approval"
