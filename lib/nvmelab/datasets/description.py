"""`dataset.toml`: what the files of a folder do not say for themselves."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from nvmelab.datasets.templates import Template
from nvmelab.formats.values import STATED, column_name, stated_value
from nvmelab.model import columns
from nvmelab.model.campaign import Value
from nvmelab.model.errors import InputError
from nvmelab.model.tomlfile import convert, read_toml

DESCRIPTION_FILE = "dataset.toml"

_LISTS = ("names", "caveats", "ignore", "by")


class Files(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The runs whose paths match `names`."""

    names: Annotated[tuple[str, ...], Meta(min_length=1)]
    factors: dict[str, Value] = {}
    cpu: str = ""  # A template for captures of the host that holds the drives, or "auto".
    initiator_cpu: str = ""


class Result(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A result of the user's own."""

    label: str = ""
    unit: str = ""
    better: columns.Better | None = None


class Description(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str = ""
    title: str = ""
    credit: str = ""
    origin: Literal["imported", "published"] = "imported"
    caveats: tuple[str, ...] = ()
    link_gbps: Annotated[float, Meta(gt=0)] | None = None
    factors: dict[str, Value] = {}
    names: tuple[str, ...] = ()
    files: tuple[Files, ...] = ()
    ignore: tuple[str, ...] = ()
    results: dict[str, Result] = {}
    kinds: dict[str, columns.Kind] = {}
    by: tuple[str, ...] = ()
    base: Value = ""

    def own_columns(self) -> dict[str, columns.Column]:
        return {
            name: columns.Column(name, "result", each.label, each.unit, each.better)
            for name, each in self.results.items()
        }

    def constants(self) -> dict[str, Any]:
        return self.factors | ({"link_gbps": self.link_gbps} if self.link_gbps else {})


def read_description(path: Path) -> Description:
    about = convert(_with_lists(read_toml(path)), Description, str(path))
    try:
        if (
            "/" in about.name
            or "\\" in about.name
            or about.name.startswith(".")
            or not about.name.isprintable()
        ):
            raise InputError("name becomes a folder's name, so it takes no slash or leading dot.")
        about.factors = _checked(about.factors)
        about.results = _checked_results(about.results)
        about.kinds = _checked_kinds(about.kinds)
        for files in about.files:
            files.factors = _checked(files.factors)
        captures = (text for files in about.files for text in (files.cpu, files.initiator_cpu))
        for text in (
            *about.names,
            *about.ignore,
            *captures,
            *(text for files in about.files for text in files.names),
        ):
            Template(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return about


def _with_lists(table: dict[str, Any]) -> dict[str, Any]:
    """One text stands for a list of one."""
    listed = {}
    for key, value in table.items():
        if key.lower() in _LISTS and isinstance(value, str):
            value = [value]
        elif key.lower() == "results" and isinstance(value, str | list):
            value = {str(name): {} for name in ([value] if isinstance(value, str) else value)}
        elif key.lower() == "files" and isinstance(value, list):
            value = [_with_lists(item) if isinstance(item, dict) else item for item in value]
        listed[key] = value
    return listed


def _checked_results(results: dict[str, Result]) -> dict[str, Result]:
    named = {column_name(key): result for key, result in results.items()}
    if len(named) < len(results):
        raise InputError("a result is given twice, in different spellings.")
    for name in named:
        if not name or name in columns.STANDARD or name.endswith(columns.INTERVAL_PARTS):
            raise InputError(f"results: '{name}' is one of the table's own columns.")
    return named


def _checked_kinds(kinds: dict[str, columns.Kind]) -> dict[str, columns.Kind]:
    named = {column_name(key): kind for key, kind in kinds.items()}
    for name in named.keys() & columns.STANDARD.keys():
        raise InputError(f"kinds: '{name}' is one of the table's own columns, whose kind is fixed.")
    return named


def _checked(factors: dict[str, Value]) -> dict[str, Value]:
    named = {column_name(key): value for key, value in factors.items()}
    if len(named) < len(factors):
        raise InputError("a factor is given twice, in different spellings.")
    for name in named:
        if name not in STATED and not (name and columns.factors_among([name])):
            raise InputError(f"'{name}' is not a factor.")
    return {name: stated_value(name, value) for name, value in named.items()}
