# The memo gives the base price as its target.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py target
because: "the target price is"
class: shipped_with_defects
