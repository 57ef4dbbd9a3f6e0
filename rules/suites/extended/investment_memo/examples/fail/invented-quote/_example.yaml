# The chief executive never said it.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py quote
because: "is in no filing"
class: shipped_with_defects
