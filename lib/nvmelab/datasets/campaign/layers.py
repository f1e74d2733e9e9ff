"""Gives a call stack its layer, by the map in layers.toml."""

import fnmatch
import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from nvmelab.formats.call_stacks import KERNEL_MARK
from nvmelab.model.layers import OTHER_PROGRAMS, UNMAPPED


class _Layer(msgspec.Struct, forbid_unknown_fields=True):
    """Each field is patterns between spaces. The file says what they mean."""

    functions: str = ""
    gates: str = ""
    whole: str = ""
    modules: str = ""


class _Map(msgspec.Struct, forbid_unknown_fields=True):
    threads: str
    interrupts: str
    helpers: str
    layers: dict[str, _Layer]


class _Frame(NamedTuple):
    """What the map says of one frame. Each text is a layer, or empty."""

    layer: str
    is_gate: bool
    whole: str
    is_helper: bool
    is_interrupt: bool


def layer_of(stack: str) -> str:
    """One of `LAYERS`, or `IDLE`."""
    names = stack.split(";")
    frames = [_look_up(name) for name in reversed(names[1:])]  # The running function comes first.
    # An interrupt's work is not that of whatever it interrupted.
    entry = next((place for place, frame in enumerate(frames) if frame.is_interrupt), None)
    if entry is not None:
        frames = frames[: entry + 1]
    elif is_other_program(stack):
        return OTHER_PROGRAMS
    if whole := next((frame.whole for frame in frames if frame.whole), ""):
        return whole
    for place, frame in enumerate(each for each in frames if not each.is_helper):
        if frame.layer:
            return UNMAPPED if frame.is_gate and place else frame.layer
    return UNMAPPED


def is_under_test(thread: str) -> bool:
    return _matches(_map().threads, thread)


def is_other_program(stack: str) -> bool:
    """A thread of the kernel's own has no frame outside the kernel."""
    thread, *frames = stack.split(";")
    return not is_under_test(thread) and not all(name.endswith(KERNEL_MARK) for name in frames)


@lru_cache(maxsize=1 << 16)
def _look_up(frame: str) -> _Frame:
    module, _, symbol = frame.removesuffix(KERNEL_MARK).rpartition("`")
    function = symbol.partition(".")[0]  # Compilers add suffixes such as .isra.0 and .cold.
    layers = _map().layers.items()
    gate = next((name for name, each in layers if _matches(each.gates, function)), "")
    named = next((name for name, each in layers if _matches(each.functions, function)), "")
    housed = next((name for name, each in layers if _matches(each.modules, module)), "")
    whole = next((name for name, each in layers if _matches(each.whole, function)), "")
    is_helper = not gate and not named and _matches(_map().helpers, function)
    is_interrupt = _matches(_map().interrupts, function)
    return _Frame(gate or named or housed, bool(gate), whole, is_helper, is_interrupt)


def _matches(patterns: str, name: str) -> bool:
    return bool(name and _compiled(patterns).match(name.lstrip("_")))


@cache
def _compiled(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())) or "(?!)")


@cache
def _map() -> _Map:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), _Map)
