"""`python -m bayescurve`."""

import sys

from bayescurve.cli import main

if __name__ == "__main__":
    sys.exit(main())
