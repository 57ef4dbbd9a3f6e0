# Declines to judge one report.
over_input: true
because: "R08 is called neither"
