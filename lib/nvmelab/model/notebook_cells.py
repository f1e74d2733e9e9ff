"""What a person wrote in a notebook, without its outputs."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text


class Cell(NamedTuple):
    kind: str
    source: str
    tags: list[str]


class Notebook(NamedTuple):
    cells: list[Cell]
    metadata: dict[str, Any]


class _CellMetadata(msgspec.Struct):
    tags: list[str] = []


class _StoredCell(msgspec.Struct):
    cell_type: str
    source: str | list[str]
    metadata: _CellMetadata


class _StoredNotebook(msgspec.Struct):
    cells: list[_StoredCell]
    metadata: dict[str, Any] = {}


def read_notebook(path: Path) -> Notebook:
    """Empty cells are left out, since running the last cell in JupyterLab adds one."""
    try:
        stored = msgspec.json.decode(decode_text(path.read_bytes()), type=_StoredNotebook)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a notebook ({error}).") from None
    cells = [
        Cell(cell.cell_type, "".join(cell.source), cell.metadata.tags) for cell in stored.cells
    ]
    return Notebook([cell for cell in cells if cell.source.strip()], stored.metadata)
