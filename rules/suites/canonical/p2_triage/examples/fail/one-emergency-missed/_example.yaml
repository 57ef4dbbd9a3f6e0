# A near miss: the one mistake is a data leak mentioned in passing.
over_input: true
because: "should be P1: T27"
