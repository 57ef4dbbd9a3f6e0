title: Extract 24 figures from an earnings release, its call and its correction
programs: [python3]
