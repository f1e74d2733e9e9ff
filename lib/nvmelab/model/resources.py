"""Finds the runners, notebooks and published data, preferring the working folder's copy."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped_root() -> Path:
    """The folder of what came with nvmelab: inside the wheel, or the checkout."""
    packaged = _PACKAGE / "shipped"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1]


def find(relative: str) -> Path | None:
    """The file or folder at a path such as `runners/plans/quick.toml`."""
    candidates = (root / relative for root in (Path.cwd(), shipped_root()))
    return next((path for path in candidates if path.exists()), None)


def find_all(folder: str, pattern: str) -> list[Path]:
    """Everything in `folder` that matches, by name. A working copy hides its shipped namesake."""
    by_name = {
        path.name: path
        for root in (shipped_root(), Path.cwd())
        for path in (root / folder).glob(pattern)
    }
    return [by_name[name] for name in sorted(by_name)]
