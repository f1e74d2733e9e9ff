"""`python -m nvmelab` is the `nvmelab` command."""

import os
import sys

# Python has put the working folder first, and that may be a dataset, which never supplies code.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    del sys.path[0]

from nvmelab.cli.main import main

main()
