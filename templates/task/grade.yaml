# Every check must hold, and every rule that is checked belongs in the prompt.
checks:
  - {file: answer.txt, max_words: 1}
  - {grader: sh $MMBT_KEY/grade.sh}
