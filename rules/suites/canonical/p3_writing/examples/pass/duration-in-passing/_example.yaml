# The brief leaves out the cost of the safeguards, so it needs its duration to count, which stands
# in a sentence about customers that has no word for an outage.
over_input: true
