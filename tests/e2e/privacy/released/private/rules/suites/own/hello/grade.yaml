checks: [{file: answer.txt, contains: blue}]
