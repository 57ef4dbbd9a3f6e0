checks:
  - {file: brief.md, max_words: 700}
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
