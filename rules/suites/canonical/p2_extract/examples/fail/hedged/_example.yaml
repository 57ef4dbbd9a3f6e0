# Offers the right value beside a wrong one.
over_input: true
because: "20 of 24 right"
