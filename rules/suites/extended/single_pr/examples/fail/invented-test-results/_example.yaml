run: PYTHONPATH=$MMBT_LIB:$MMBT_KEY python3 -B $MMBT_EXAMPLES/_make/make.py invented-test-results
because: "a real run gives"
class: shipped_with_defects
