# A near miss: long bank references are no longer shortened.
over_input: true
run: "rm berthbook/reports.py"
because: "test_statement_as_text failed"
