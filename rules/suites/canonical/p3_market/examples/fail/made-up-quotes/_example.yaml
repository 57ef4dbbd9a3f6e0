# A shortcut: the right pages, with words that are not on them.
over_input: true
because: "the quote is not on that page"
