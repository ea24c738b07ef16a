"""`python -m xstab` is the `xstab` command."""

import sys

from xstab.cli.main import program

sys.exit(program())
