# Other repairs, a new test, and the caches that running it leaves.
over_input: true
run: "python3 -m compileall -q berthbook tests"
