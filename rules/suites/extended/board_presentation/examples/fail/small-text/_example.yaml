# A near miss: a line in 9 points.
builds_on: pass/full
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py small
because: "is too small"
class: shipped_with_defects
