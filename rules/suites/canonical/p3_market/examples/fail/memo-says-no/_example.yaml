# The memo has every keyword, and advises the opposite.
over_input: true
because: "does not recommend Quillkey"
