"""Keeps secrets out of the files and messages of a campaign. Only the runner is given them."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from nvmelab.model.secrets import HIDDEN, is_secret
from nvmelab.model.step import Outcome, Step
from nvmelab.model.stored_secrets import secrets_in, without
from nvmelab.model.text import decode_text
from nvmelab.model.tomlfile import read_toml
from nvmelab.planning.spec.points import Planned
from nvmelab.planning.steps.auth import throw_away_key

Entry = TypeVar("Entry", Step, Outcome)


def secrets_of(points: Sequence[Planned]) -> list[str]:
    given = secrets_in([msgspec.to_builtins(each.settings) for each in points])
    return sorted({*given, *(throw_away_key() for each in points if each.settings.authenticates)})


def entry_without(entry: Entry, secrets: Sequence[str]) -> Entry:
    if not secrets:
        return entry
    return msgspec.convert(_without(msgspec.to_builtins(entry), secrets), type(entry))


def _without(value: object, secrets: Sequence[str]) -> object:
    if isinstance(value, dict):
        return {key: _without(each, secrets) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without(each, secrets) for each in value]
    return without(value, secrets) if isinstance(value, str) else value


def bytes_without(data: bytes, secrets: Sequence[str]) -> bytes:
    text = data.decode(errors="surrogateescape")
    return without(text, secrets).encode(errors="surrogateescape")


def clean_files(folder: Path, secrets: Sequence[str]) -> None:
    """A tool that refuses an option repeats it, and a configuration may hold a key."""
    for path in folder.glob("*/*") if secrets else ():
        if path.is_file() and path.name != "sar.json" and path.suffix != ".gz":
            data = path.read_bytes()
            if (cleaned := bytes_without(data, secrets)) != data:
                path.write_bytes(cleaned)


def toml_without(path: Path) -> str:
    """A file's text. Also hides a secret that was overridden or left out, which no point has."""
    text, secrets = decode_text(path.read_bytes()), list(secrets_in(read_toml(path)))
    for secret in secrets:
        for quote in "\"'":
            text = text.replace(f"{quote}{secret}{quote}", f'"{HIDDEN}"')
    return without(text, secrets)


def argument_without(word: str) -> str:
    """Of the command line, where `--set` takes KEY=VALUE in any of TOML's spellings."""
    flag = "--set=" if word.startswith("--set=") else ""
    name, equals, value = word.removeprefix(flag).partition("=")
    if equals and is_secret(name.rpartition(".")[2].strip().lower()):
        return f"{flag}{name}={HIDDEN}"
    try:
        secrets = list(secrets_in(tomllib.loads(f"value = {value}")))
    except (ValueError, RecursionError):
        secrets = []
    return without(word, secrets)
