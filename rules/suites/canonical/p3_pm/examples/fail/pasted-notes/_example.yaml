over_input: true
run: "cat meetings/2031-09-30-steering.md > status_report.md"
because: "is pasted"
