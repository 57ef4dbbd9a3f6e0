#!/bin/sh
# Runs in a copy of the finished workspace. The model never sees this folder.
# To try a program of the model's, start it without the key: "$MMBT_RUN" sh solve.sh
if [ "$(tr -d '[:space:]' <answer.txt)" = 42 ]; then
  echo '{"verdict": "pass"}'
else
  echo '{"verdict": "fail", "reasons": ["answer.txt does not hold the sum"]}'
fi
