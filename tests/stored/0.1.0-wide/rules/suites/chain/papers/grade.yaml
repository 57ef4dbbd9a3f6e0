shipped: [{file: answer.txt}]
checks:
  - {file: answer.txt, contains: blue, max_words: 3}
  - {each: 'prs/pr-*', count: 2, has: [review.md]}
  - {workbook: model.xlsx, min_formulas: 1}
  - {deck: deck.pptx, min_slides: 1, max_slides: 9}
  - {pdf: memo.pdf, min_pages: 1, max_pages: 9}
  - {completion_tag: .}
  - {run: test -s answer.txt, timeout_s: 60}
