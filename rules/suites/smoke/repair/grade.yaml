checks:
  - {file: total.sh}
  - {grader: sh $MMBT_KEY/grade.sh}
