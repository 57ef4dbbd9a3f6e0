# Its formulas only point at typed-in numbers.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py disguised
because: "Base price does not move"
class: shipped_with_defects
