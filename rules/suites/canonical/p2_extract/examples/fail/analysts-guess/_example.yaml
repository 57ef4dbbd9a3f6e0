# All right but one, which takes an analyst's guess for a fact.
over_input: true
because: "did not disclose it"
