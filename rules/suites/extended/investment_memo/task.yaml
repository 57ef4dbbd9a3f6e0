title: Value a company from its filings, in a memo and a three-statement workbook
programs: [python3, git, soffice, pdftotext]
gate:
  - {workbook: model.xlsx}
  - {pdf: memo.pdf}
  - {completion_tag: .}
