# A figure that cites the wrong cell, one that cites none, and an invented bar.
builds_on: pass/full
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py untraceable
because: "does not trace to"
class: shipped_with_defects
