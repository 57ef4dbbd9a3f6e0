# A near miss: three footnotes or corrections overlooked.
over_input: true
because: "21 of 24 right"
