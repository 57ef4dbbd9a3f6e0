checks:
  - {file: answer.txt, contains: "7316", max_words: 1}
