title: Repair a neglected marina billing program
programs: [python3]
