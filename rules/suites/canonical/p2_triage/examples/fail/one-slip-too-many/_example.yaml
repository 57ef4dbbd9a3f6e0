# A near miss: one category under the threshold.
over_input: true
because: "category: 26 of 30 right"
