run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py missed-overlaps
because: "leaves out an overlap"
class: shipped_with_defects
