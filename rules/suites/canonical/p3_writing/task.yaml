title: Recast an outage memo and its corrections for three audiences
programs: [python3]
