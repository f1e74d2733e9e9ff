"""Table to findings: whether the results can be trusted, and what limits them."""

from nvmelab.checks.findings import CHECKS, run_checks

__all__ = ["CHECKS", "run_checks"]
