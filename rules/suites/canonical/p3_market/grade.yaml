checks:
  - {file: recommendation.md, max_words: 500}
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
