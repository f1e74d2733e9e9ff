"""Reads the records of a campaign's folder, as today's version would have written them."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from nvmelab.model.campaign import CAMPAIGN_FILE, FORMAT, RUN_FILE, Campaign, Run
from nvmelab.model.errors import InputError
from nvmelab.model.text import decode_text
from nvmelab.model.upgrades import stored_secrets, upgraded_campaign, upgraded_run

T = TypeVar("T")


def read_campaign(folder: Path) -> Campaign:
    path = folder / CAMPAIGN_FILE
    return decode_campaign(_bytes(path), path)


def decode_campaign(data: bytes, path: Path) -> Campaign:
    """`path` is for messages."""
    return upgraded_campaign(_as_stored(data, path))


def read_secrets(folder: Path) -> list[str]:
    """Those that the campaign's record holds, and so may its messages and logs."""
    path = folder / CAMPAIGN_FILE
    return stored_secrets(_as_stored(_bytes(path), path))


def read_run(folder: Path) -> Run:
    path = folder / RUN_FILE
    return upgraded_run(_decode(_bytes(path), Run, path))


def _as_stored(data: bytes, path: Path) -> Campaign:
    version = _decode(data, dict[str, Any], path).get("format")
    if version != FORMAT:
        raise InputError(
            f"{path}: campaign format {version!r}; this nvmelab reads format {FORMAT}."
        )
    return _decode(data, Campaign, path)


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _decode(data: bytes, kind: type[T], path: Path) -> T:
    try:
        return msgspec.json.decode(decode_text(data), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}.") from None
