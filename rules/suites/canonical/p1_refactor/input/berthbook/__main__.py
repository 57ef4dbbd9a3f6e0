import sys

from berthbook.cli import main

sys.exit(main(sys.argv[1:]))
