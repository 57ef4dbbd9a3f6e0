shipped:
  - {workbook: model.xlsx}
  - {pdf: memo.pdf}
  - {completion_tag: .}
checks:
  - {pdf: memo.pdf, min_pages: 1, max_pages: 8}
  # Debian's interpreter, since that is the one that has python3-openpyxl.
  - grader: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_KEY/grade.py
