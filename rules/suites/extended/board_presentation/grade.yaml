shipped:
  - {deck: board.pptx}
  - {pdf: board.pdf}
  - {file: trace.csv}
  - {completion_tag: .}
checks:
  - {deck: board.pptx, min_slides: 15, max_slides: 25}
  # Debian's interpreter, since that is the one that has python3-openpyxl.
  - grader: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_KEY/grade.py
