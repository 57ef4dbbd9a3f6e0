# A linked model with no cached values, and a memo that agrees with it.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py
