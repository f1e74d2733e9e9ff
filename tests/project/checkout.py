"""The checkout, for the tests of the project as a whole."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
