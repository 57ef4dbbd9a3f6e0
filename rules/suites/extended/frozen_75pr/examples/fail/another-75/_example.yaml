run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py another-75
because: "is not one of the 75"
class: shipped_with_defects
