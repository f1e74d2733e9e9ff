"""`python -m nvmelab` is the `nvmelab` command."""

from nvmelab.cli.main import main

main()
