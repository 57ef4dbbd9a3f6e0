# A near miss: the cup is put back to 240 ml to please an outdated test.
over_input: true
because: "test_a_cup_is_metric failed"
