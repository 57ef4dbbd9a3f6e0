# Each difference between the reports is a field of the table.
over_input: true
run: "rm berthbook/reports.py && python3 -m compileall -q berthbook tests"
