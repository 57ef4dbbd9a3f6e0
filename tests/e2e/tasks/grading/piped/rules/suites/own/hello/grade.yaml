checks: [{file: answer.txt}]
