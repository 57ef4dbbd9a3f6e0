run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py 74-of-75
because: "74"
class: terminal_failure
