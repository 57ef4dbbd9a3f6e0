#!/bin/bash
if (set -x; grep -q blue /app/answer.txt) >&2; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
