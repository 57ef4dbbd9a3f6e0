# A class per format in a module of its own, hooks in the table, and relative imports.
over_input: true
run: "rm berthbook/reports.py"
