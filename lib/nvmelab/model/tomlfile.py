"""Reads the TOML files that users write, and refuses a bad one with its file, key and cause."""

import math
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from nvmelab.model.errors import InputError, suggestion
from nvmelab.model.text import decode_text

MAX_TOML_BYTES = 1 << 20

T = TypeVar("T")

_SYNTAX_HINTS = (
    (re.compile(r"[“”‘’]"), "Use straight quotes."),
    (re.compile(r"=\s*\d+,\d+\s*(#|$)"), "Write a decimal point, or [brackets] around a list."),
    (re.compile(r"=\s*(True|TRUE|False|FALSE)\b"), "Write true and false in lower case."),
    (re.compile(r"=\s*[A-Za-z/]"), "Text needs quotes."),
    (re.compile("\u00a0"), "The line holds a no-break space."),
)
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables, not yet checked against a type."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if len(data) > MAX_TOML_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TOML_BYTES >> 20} MiB for TOML.")
    text = decode_text(data)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path}: nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}.{_syntax_hint(text, str(error))}") from None


def readable_toml(text: str) -> str:
    """What tomlkit wrote, as `read_toml` reads it and with nothing that a terminal would obey.

    tomlkit spells the escape character as `\\e`, which only TOML 1.1 has, and leaves the C1
    controls bare. Comments must already be free of control characters.
    """

    def respell(match: re.Match[str]) -> str:
        if match[0] == "\\e":
            return "\\u001b"
        return match[0] if match[0].startswith("\\") else f"\\u{ord(match[0]):04x}"

    return re.sub(r"\\.|[\x7f-\x9f]", respell, text)


def convert(raw: object, kind: type[T], where: str) -> T:
    """`raw` as a `kind`. Keys and fixed choices may be in any letter case."""
    spelt = _respell(raw, inspect.type_info(kind), where, "")
    try:
        return msgspec.convert(spelt, kind)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$")
        key = key.strip(".`")
        raise InputError(f"{where}: {key + ': ' if key else ''}{_plain(cause)}.") from None


def respell_keys(table: dict[str, Any], valid: Iterable[str], where: str) -> dict[str, Any]:
    """The table with its keys in lower case, each of them one of `valid`."""
    known = set(valid)
    spelt: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower()
        if name not in known:
            raise InputError(f"{where}: unknown key '{key}'. {suggestion(key, known)}")
        if name in spelt:
            raise InputError(f"{where}: '{name}' is given twice, in different letter case.")
        spelt[name] = value
    return spelt


def _respell(value: object, kind: inspect.Type, where: str, key: str) -> object:
    place = f"{where}: {key}" if key else where
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{place}: {value} is not a finite number.")
    match kind, value:
        case inspect.Metadata(inspect.StrType(pattern=str(pattern)), dict(about)), str(text):
            if not re.search(pattern, text):
                raise InputError(f"{place}: expected {about['description']}, got {text!r}.")
        case inspect.Metadata(type=inner), _:
            return _respell(value, inner, where, key)
        case inspect.UnionType(types=options), _:
            for option in options:
                value = _respell(value, option, where, key)
        case inspect.StructType(fields=fields), dict(table):
            types = {field.encode_name: field.type for field in fields}
            return {
                name: _respell(item, types[name], where, f"{key}.{name}".lstrip("."))
                for name, item in respell_keys(table, types, place).items()
            }
        case inspect.DictType(value_type=inspect.StructType() as inner), dict(table):
            return {
                name: _respell(item, inner, where, f"{key}.{name}") for name, item in table.items()
            }
        case inspect.CollectionType(item_type=inner), list(items):
            return [_respell(item, inner, where, f"{key}[{n}]") for n, item in enumerate(items)]
        case inspect.LiteralType(values=choices), str(word):
            if word.strip().lower() not in choices:
                hint = suggestion(word, map(str, choices))
                raise InputError(f"{place}: '{word}' is not a valid value. {hint}")
            return word.strip().lower()
    return value


def _plain(cause: str) -> str:
    """msgspec's message in the words of someone who writes TOML."""
    cause = cause.replace("Object missing required field", "missing key").replace(" | null", "")
    for name, words in _TYPE_WORDS.items():
        cause = re.sub(rf"(?<=[`| ]){name}(?=`| \|)", words, cause)
    cause = cause.replace("`", "").replace(" | ", " or ")
    return cause[0].lower() + cause[1:]


def _syntax_hint(text: str, message: str) -> str:
    lines = text.split("\n")
    number = re.search(r"line (\d+)", message)
    line = lines[int(number[1]) - 1] if number else lines[-1]
    return next((f" {hint}" for pattern, hint in _SYNTAX_HINTS if pattern.search(line)), "")
