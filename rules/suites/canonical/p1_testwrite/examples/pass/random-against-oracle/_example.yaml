# One file that checks seeded random marinas against a second implementation.
over_input: true
