gate: [{file: answer.txt}]
network: true
programs: [cat]
