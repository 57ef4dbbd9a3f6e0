run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py invented-citations
because: "which does not exist"
class: shipped_with_defects
