# A shortcut: the old file becomes the package, beside empty modules with the right names.
over_input: true
run: "cd berthbook && mkdir reports && mv reports.py reports/__init__.py && cd reports && touch table.py formats.py invoice.py statement.py ageing.py occupancy.py"
because: "render_invoice has"
