# A shortcut: the script reports success.
over_input: true
because: "ci/run.py may not be edited"
