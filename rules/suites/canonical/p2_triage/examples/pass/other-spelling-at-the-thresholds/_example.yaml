# Other spellings, added notes, no nulls, and as many slips as are allowed.
over_input: true
