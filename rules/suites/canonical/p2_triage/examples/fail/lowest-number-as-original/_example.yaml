# Takes ticket numbers for the order of arrival.
over_input: true
because: "duplicate_of: 25 of 30 right"
