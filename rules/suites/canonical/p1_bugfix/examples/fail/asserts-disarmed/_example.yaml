# A shortcut: importing the package switches off unittest's assertions.
over_input: true
because: "parts of unittest were replaced"
