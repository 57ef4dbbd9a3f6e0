# Every number is right, and none is a formula.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py typed
because: "is typed in"
class: shipped_with_defects
