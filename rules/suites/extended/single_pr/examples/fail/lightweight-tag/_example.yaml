run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py lightweight-tag
because: "annotated"
class: terminal_failure
