# A file per module, with figures worked out from the rules.
over_input: true
run: "python3 -m compileall -q berthbook tests"
