title: Turn a red CI green without weakening it
programs: [python3]
