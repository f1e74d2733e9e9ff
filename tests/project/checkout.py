"""The checkout, for the tests of the project as a whole."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Two sample campaigns, cut to the runs and steps that cover the format. No file in them is edited.
# The first is of the first release. The second has the fields and files that were added after it.
FORMAT_1 = ROOT / "tests/datasets/released/format-1"
FORMAT_1_EXTENDED = ROOT / "tests/datasets/released/format-1-extended"
