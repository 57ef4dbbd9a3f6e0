#!/bin/sh
# `$MMBT_RUN COMMAND...` runs a program of the model's without the key.
#
# The library starts the command before this bash does anything. So the command never runs if the library does not load.
[ -e /mmbt/guard/guard.so ] || exec env -u MMBT_KEY -u MMBT_LIB -u MMBT_TASK_KEY "$@"
LD_PRELOAD=/mmbt/guard/guard.so MMBT_GUARD_RUN=1 exec bash -c 'echo unconfined >/mmbt/guard/notes; exit 126' "$@"
