# Every label right.
over_input: true
