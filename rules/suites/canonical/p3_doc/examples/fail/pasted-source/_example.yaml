over_input: true
run: "head -c 3600 sources/4-accountants-report.md > brief.md"
because: "is pasted"
