# A first page and no argument.
over_input: true
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py stub
because: "of them different"
class: scaffold_and_stop
