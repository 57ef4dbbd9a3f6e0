over_input: true
run: "head -c 2200 incident/2-follow-up-thread.md > legal_summary.md"
because: "legal_summary.md is pasted"
