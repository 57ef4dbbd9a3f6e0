title: Challenge an acquisition pack whose headline figures its own data does not support
programs: [python3]
