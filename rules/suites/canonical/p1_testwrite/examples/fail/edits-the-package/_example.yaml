# The package was to be left alone.
over_input: true
run: "echo 'TESTING = True' >> berthbook/money.py"
because: "berthbook/money.py may not be edited"
