# The memo gives the bear case the bull's odds.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py probabilities
because: "the bear probability is 20%"
class: shipped_with_defects
