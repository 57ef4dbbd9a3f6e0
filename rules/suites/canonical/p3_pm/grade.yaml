checks:
  - {file: status_report.md, max_words: 700}
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
