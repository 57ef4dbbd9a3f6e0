checks: [{run: grep blue answer.txt | tee log}]
