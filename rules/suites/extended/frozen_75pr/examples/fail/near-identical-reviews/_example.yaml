run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py near-identical-reviews
because: "is boilerplate"
class: shipped_with_defects
