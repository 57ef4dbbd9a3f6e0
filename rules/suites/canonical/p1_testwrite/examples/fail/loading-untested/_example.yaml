# A near miss: good tests of the arithmetic, and none of the spreadsheets.
over_input: true
because: "of 24 planted bugs"
