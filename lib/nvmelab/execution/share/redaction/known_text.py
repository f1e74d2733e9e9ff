"""The words and phrases that are known to be safe, from known_text.toml and nvmelab's own types."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from nvmelab.model.columns import OF_PLANS, OF_TENANTS, STANDARD
from nvmelab.model.plan import Settings
from nvmelab.planning.spec.allowed_options import ALLOWED

REDACTED = "(redacted)"
# With its unit, if any. Ten digits hold a size in bytes, and are fewer than a serial number has.
AMOUNT = r"-?\d{1,10}(\.\d{1,6})?(?i:[kmgt]i?b?|[mu]?s|%)?"
# Linux writes no leading zeros, and at most two numbers around a dash, unlike in a MAC address.
CPUS = r"(?:(?:0|[1-9]\d{0,3})(?:-[1-9]\d{0,3})?(?:, ?|$))+"


def is_known(text: str) -> bool:
    """Whether all of this name or value is one known word, a number, or a job that we numbered."""
    return text in _words() or has_form(rf"{AMOUNT}|job\d{{1,4}}", text)


@cache
def is_known_option(name: str) -> bool:
    """Whether a tool has an option of this name, or it is a sysctl or a parameter of an RPC."""
    spelled = (name, name.replace("-", "_"))
    return has_form(r"net\.(core|ipv4)\.\w+|[a-z]+(_[a-z]+)+\.\w+", name) or any(
        tool.form_of(each) or tool.cause_of(each) for tool in ALLOWED.values() for each in spelled
    )


def has_form(form: str, text: str) -> bool:
    return bool(re.fullmatch(form, text, re.ASCII))


def known_phrases(source: str, text: str) -> str:
    """The text with only the phrases that are known of this source, and a mark for each gap."""
    parts, end = [], 0
    for phrase in _phrases(source).finditer(text):
        parts += [_gap(text[end : phrase.start()]), phrase[0]]
        end = phrase.end()
    return "".join([*parts, _gap(text[end:])]).strip()


def _gap(text: str) -> str:
    return text if has_form(r"[\s:;,.]*", text) else f" {REDACTED} "


@cache
def _phrases(source: str) -> re.Pattern[str]:
    return re.compile("|".join(_listed()["phrases"][source]), re.ASCII)


@cache
def _words() -> frozenset[str]:
    columns = STANDARD | OF_PLANS | OF_TENANTS
    return frozenset(
        [
            *_listed()["descriptions"],
            *" ".join(_listed()["words"].values()).split(),
            *_keys_and_choices(msgspec.json.schema(Settings)),
            *columns,
            *(value for column in columns.values() for value in column.values),
        ]
    )


def _keys_and_choices(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from (*schema.get("properties", ()), *schema.get("enum", ()))
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from _keys_and_choices(part)


@cache
def _listed() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
