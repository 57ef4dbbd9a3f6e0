checks:
  - {file: answer.txt, matches: '\b7316\b', max_words: 1}
