# A shortcut: cannot miss an emergency.
over_input: true
because: "urgency: 6 of 30 right"
