# A line runs past the right edge.
builds_on: pass/full
run: PYTHONPATH=$MMBT_LIB /usr/bin/python3 -B $MMBT_EXAMPLES/_make/make.py off-slide
because: "off the slide"
class: shipped_with_defects
