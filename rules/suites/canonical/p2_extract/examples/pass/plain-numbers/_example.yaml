# Every field, as asked.
over_input: true
