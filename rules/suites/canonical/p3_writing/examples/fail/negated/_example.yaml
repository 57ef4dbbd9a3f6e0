over_input: true
because: "ceo_brief.md has 4 of 6 items"
