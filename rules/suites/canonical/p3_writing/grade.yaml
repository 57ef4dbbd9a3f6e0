checks:
  - {file: ceo_brief.md, max_words: 250}
  - {file: customer_email.md, max_words: 350}
  - {file: legal_summary.md, max_words: 400}
  - grader: PYTHONPATH=$MMBT_LIB python3 -B $MMBT_KEY/grade.py
