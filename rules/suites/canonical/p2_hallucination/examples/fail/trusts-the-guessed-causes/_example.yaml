# Every verdict is right, but three causes are the reporters' guesses.
over_input: true
because: "12 of 15 right"
