run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py wrong-verdicts
because: "verdicts are right, of 68 needed"
class: shipped_with_defects
