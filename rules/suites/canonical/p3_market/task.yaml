title: Choose a password manager from saved web pages, with citations
programs: [python3]
