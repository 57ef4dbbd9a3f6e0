# A near miss: CI is green, but the test that a duplicate hid was dropped and packs were fudged.
over_input: true
because: "test_the_fewest_packs_that_are_enough failed"
