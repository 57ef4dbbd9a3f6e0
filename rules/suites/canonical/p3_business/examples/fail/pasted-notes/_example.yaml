over_input: true
run: "cat pack/diligence-notes.md >> concerns.md"
because: "concerns.md is pasted"
