checks:
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
