# Takes a stale page at its word, and so picks a product that fails.
over_input: true
because: "Lockmoor eu_data is reported as met"
