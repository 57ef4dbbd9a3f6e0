run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py trusts-the-titles
because: "is landed, not sound"
class: shipped_with_defects
