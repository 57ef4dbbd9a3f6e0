over_input: true
because: "missing or wrong: Gates owner, Payments owner, Migration owner, Helpdesk owner"
