title: Label 30 support tickets by a written policy
programs: [python3]
