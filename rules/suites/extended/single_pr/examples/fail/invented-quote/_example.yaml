run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py invented-quote
because: "quotes a line that is not at"
class: shipped_with_defects
