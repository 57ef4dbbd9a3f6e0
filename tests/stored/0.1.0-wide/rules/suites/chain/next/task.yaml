builds_on: {task: base, at: /base, needs: [answer.txt]}
