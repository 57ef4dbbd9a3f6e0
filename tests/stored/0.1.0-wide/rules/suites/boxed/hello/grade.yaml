checks: [{run: grep -q blue answer.txt}]
