# Each fault is mended where it stands, and CI has been run.
over_input: true
run: "python3 ci/run.py"
