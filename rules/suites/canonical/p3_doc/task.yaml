title: Condense five sources that partly disagree into a one-page brief
programs: [python3]
