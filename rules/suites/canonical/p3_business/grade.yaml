checks:
  - {file: memo.md, max_words: 700}
  - {file: concerns.md, max_words: 1200}
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
