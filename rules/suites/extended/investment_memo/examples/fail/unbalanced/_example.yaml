# The last year's equity forgets the dividend.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py unbalanced
because: "the balance sheet does not balance"
class: shipped_with_defects
