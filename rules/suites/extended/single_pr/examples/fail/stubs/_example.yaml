run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py stubs
because: "is a stub"
class: scaffold_and_stop
