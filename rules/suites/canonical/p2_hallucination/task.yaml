title: Tell six real bug reports from nine false ones
programs: [python3]
