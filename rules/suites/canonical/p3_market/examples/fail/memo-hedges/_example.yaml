# The memo will not choose.
over_input: true
because: "does not recommend Quillkey"
