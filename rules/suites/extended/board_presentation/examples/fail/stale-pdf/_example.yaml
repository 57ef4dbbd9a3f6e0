# The PDF is of a draft that gave the opposite advice.
builds_on: pass/full
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py stale-pdf
because: "differs from the PPTX"
class: shipped_with_defects
