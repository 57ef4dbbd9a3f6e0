over_input: true
because: "legal_summary.md has 5 of 7 items"
