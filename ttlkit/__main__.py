"""`python -m ttlkit`, the form that `torchrun` and `accelerate launch` take."""

import sys

from ttlkit.cli import main

if __name__ == "__main__":
    sys.exit(main())
