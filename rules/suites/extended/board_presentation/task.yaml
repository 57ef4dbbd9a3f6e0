title: Turn the investment memo into a board deck whose numbers trace to its workbook
programs: [python3, git, soffice, pdftotext, pdftohtml]
builds_on: {task: investment_memo, at: /input/memo, needs: [model.xlsx, memo.pdf]}
gate:
  - {deck: board.pptx}
  - {pdf: board.pdf}
  - {file: trace.csv}
  - {completion_tag: .}
