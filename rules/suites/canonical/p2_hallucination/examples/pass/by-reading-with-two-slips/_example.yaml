# Read the code, names functions in other ways, and makes one mistake of each kind.
over_input: true
