# A near miss: 13 right, but both mistakes confirm a false report.
over_input: true
because: "false reports called real: R06, R13"
