#!/bin/sh
# Usage: prepare.sh MODEL_FOLDER OUTPUT.gguf
# Runs convert.py with the two packages that it needs, in an environment of its own.
set -eu
packages="gguf==0.17.1 numpy>=1.24"
environment=cache/convert-venv

if [ "$(cat "$environment/installed" 2>/dev/null)" != "$PWD $packages" ]; then
  python3 -m venv --clear "$environment"
  # shellcheck disable=SC2086 # two words on purpose
  "$environment/bin/python" -m pip install --quiet --disable-pip-version-check $packages
  echo "$PWD $packages" >"$environment/installed"
fi
exec "$environment/bin/python" -B "$(dirname "$0")/convert.py" "$1" "$2"
