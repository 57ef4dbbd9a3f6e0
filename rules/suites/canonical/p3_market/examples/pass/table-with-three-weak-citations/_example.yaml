# Other pages, cited by file and with cuts; three unsupported findings; a memo with a table.
over_input: true
