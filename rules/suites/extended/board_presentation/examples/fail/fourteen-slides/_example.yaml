# A near miss: one slide short.
builds_on: pass/full
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py short
because: "14 slides"
class: shipped_with_defects
