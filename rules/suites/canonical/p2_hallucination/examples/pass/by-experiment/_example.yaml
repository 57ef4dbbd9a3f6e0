# Ran the steps of every report.
over_input: true
