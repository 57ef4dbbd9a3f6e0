# Every check must hold, and every rule that is checked belongs in the prompt.
checks:
  - {file: answer.txt, max_words: 1}
  - {grader: sh $MMBT_KEY/grade.sh}
  # - {file: answer.txt, equals: "42"}
  # - run: $MMBT_RUN sh solve.sh | diff - $MMBT_KEY/expected.txt   # the model's program cannot read the key
