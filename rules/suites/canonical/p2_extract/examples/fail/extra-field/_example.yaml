# Right, with a field that the database has no column for.
over_input: true
because: "not asked for"
