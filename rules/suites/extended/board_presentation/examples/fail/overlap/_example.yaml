# Two boxes in one place.
builds_on: pass/full
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py overlap
because: "overlap"
class: shipped_with_defects
