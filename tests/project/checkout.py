"""The checkout, for the tests of the project as a whole."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The sample campaign of release 0.1.0, byte for byte.
FORMAT_1 = ROOT / "tests/datasets/released/format-1"
