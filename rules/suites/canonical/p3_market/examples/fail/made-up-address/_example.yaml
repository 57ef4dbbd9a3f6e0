# All right but for one address, which was never saved.
over_input: true
because: "not a saved page"
