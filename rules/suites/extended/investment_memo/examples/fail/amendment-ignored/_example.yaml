# Cost of revenue is as first filed.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py unamended
because: "differs from the filings"
class: shipped_with_defects
