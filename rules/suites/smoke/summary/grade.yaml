checks:
  - {file: summary.txt, contains: Thursday, max_words: 15}
