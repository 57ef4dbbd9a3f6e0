over_input: true
because: "legal_summary.md names the engineer"
