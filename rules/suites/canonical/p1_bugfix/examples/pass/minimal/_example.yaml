# Each fault is mended where it stands.
over_input: true
