run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py wrong-verdict
because: "the verdict is merge, not revise"
class: shipped_with_defects
