#!/bin/sh
# Tries total.sh on sums that the prompt does not give away.

expect() {
  wanted=$1
  shift
  if [ "$(timeout 10 "$MMBT_RUN" sh total.sh "$@" 2>/dev/null | head -c 100)" != "$wanted" ]; then
    echo "{\"verdict\": \"fail\", \"reasons\": [\"total.sh does not print $wanted for: ${*:-no arguments}\"]}"
    exit 0
  fi
}

expect 9 2 3 4
expect 0
expect 41 41
expect 990 1000 -10
echo '{"verdict": "pass"}'
