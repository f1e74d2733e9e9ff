"""The copies that `nvmelab init` makes. Each carries a digest, which shows whether it was edited.

The digest covers the file's name too, so a copy under another name is the user's own.
"""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nvmelab.model.errors import InputError
from nvmelab.model.notebook_cells import read_notebook

_METADATA_KEY = "nvmelab_copy"
_COMMENT = "# Until you edit this copy, nvmelab uses the shipped file. Digest: "
_COMMENT_LINE = re.compile(r"# .* Digest: ([0-9a-f]{16})\n")


def copy_of(shipped: Path) -> bytes:
    """A shipped notebook, plan or rig, with its digest added."""
    text, digest = shipped.read_text(encoding="utf-8"), _digests(shipped).actual
    if shipped.suffix != ".ipynb":
        return f"{_COMMENT}{digest}\n{text}".encode()
    notebook = json.loads(text)
    notebook["metadata"][_METADATA_KEY] = digest
    return (json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()


def is_unedited(path: Path) -> bool:
    """Whether `init` made this file and nobody has edited it. Running a notebook is no edit."""
    stated, actual = _digests(path)
    return stated == actual


def differs(copy: Path, shipped: Path) -> bool:
    """In more than the digest and a notebook's outputs."""
    return _digests(copy).actual != _digests(shipped).actual


class _Digests(NamedTuple):
    stated: object  # None if the file carries none.
    actual: str


def _digests(path: Path) -> _Digests:
    """A file that cannot be read counts as edited. Whatever uses it then reports the fault."""
    with suppress(OSError, UnicodeError, InputError):
        if path.suffix == ".ipynb" and path.is_file():
            cells, metadata = read_notebook(path)
            return _Digests(metadata.get(_METADATA_KEY), _digest(path.name, cells))
        if path.suffix == ".toml" and path.is_file():
            text = path.read_text(encoding="utf-8-sig")
            if comment := _COMMENT_LINE.match(text):
                return _Digests(comment[1], _digest(path.name, text[comment.end() :]))
            return _Digests(None, _digest(path.name, text))
    return _Digests(None, "")


def _digest(name: str, content: object) -> str:
    return hashlib.sha256(json.dumps([name, content]).encode()).hexdigest()[:16]
