checks:
  - {file: numbers.txt}
  - {run: seq 5 | diff - numbers.txt}
