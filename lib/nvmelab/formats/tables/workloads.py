"""Factors from words: a workload such as "4KiB 70/30% Random Read/Write", or a table's caption."""

import re
from typing import Any

from nvmelab.formats.units import size_bytes
from nvmelab.model.columns import CHOICES, canonical_pattern

_SIZE = re.compile(r"(?<![\w.])(\d{1,9}(?:\.\d)? ?(?:[km]i?b?|b))\b(?! iops)")
_MIX = re.compile(r"(\d{1,3}) ?%? ?[/:] ?(\d{1,3}) ?%?|(\d{1,3}) ?%")
_DEPTH = re.compile(r"\b(?:qd|queue depth) ?[=:]? ?(\d{1,6})\b")
_ORDER = re.compile(r"\b(?:(rand(?:om)?|rnd)|seq(?:uential)?)\.?")
_DIRECTION = re.compile(r"\b(?:(reads?)|(writes?)|rw|r/w|mixed|mix|readwrite)\b")
_STACK = re.compile(r"\b(spdk|kernel)\b(?: nvme-of| rdma| tcp)* (target|initiator)\b")
_FABRIC, _ROLE = "(?:nvme?(?:o?f|over)?)?", "(?:target|initiator)?"
_SPELLINGS = {
    "tcp": f"{_FABRIC}tcp",
    "rdma": f"{_FABRIC}(?:rdma|roce(?:v2)?)",
    "pcie": "(?:local)?(?:nvme)?pcie|local(?:nvme)?",
    "spdk": f"spdk{_FABRIC}{_ROLE}",
    "kernel": f"(?:linux|(?:linux)?kernel|nvmet){_FABRIC}{_ROLE}",
}


def read_workload(text: str) -> dict[str, Any]:
    """Nothing unless all of the words are understood, since the rest may tell rows apart."""
    factors, rest = _workload(text)
    return {} if re.search(r"[^\W_]", rest) else factors


def states_order(text: str) -> bool:
    return bool(_ORDER.search(text.lower().replace("_", " ")))


def read_choice(name: str, text: str) -> str:
    """Our word for a transport or a stack such as "NVMe/TCP" or "Linux kernel", or the text."""
    if name not in CHOICES:
        return text
    words = re.sub(r"[\W_]+", "", text.lower())
    fitting = (each for each in CHOICES[name] if re.fullmatch(_SPELLINGS.get(each, each), words))
    return next(fitting, text)


def read_caption(text: str) -> dict[str, Any]:
    """Whatever the words state without doubt."""
    lower = text.lower()
    factors = _workload(text)[0]
    if not _ORDER.search(lower):
        factors.pop("pattern", None)
    if len(transports := set(re.findall(r"\b(?:tcp|rdma|pcie)\b", lower))) == 1:
        factors["transport"] = transports.pop()
    if not re.search(r"\b(?:vs|versus|against)\b", lower):
        factors |= {role: stack for stack, role in _STACK.findall(lower)}
    if "null block device" in lower:
        factors["backing"] = "null"
    return factors


def _workload(text: str) -> tuple[dict[str, Any], str]:
    """The factors, and the words that are left."""
    words = re.sub(r"\b(rand|seq)(?=read|write|rw)", r"\1 ", re.sub("[_-]", " ", text.lower()))
    factors: dict[str, Any] = {}
    if len(sizes := set(_SIZE.findall(words))) == 1:
        factors["block_kib"] = (size_bytes(sizes.pop()) or 0) / 1024
        words = _SIZE.sub(" ", words)
    if len(depths := set(_DEPTH.findall(words))) == 1:
        factors["queue_depth"] = float(depths.pop())
        words = _DEPTH.sub(" ", words)
    orders = {bool(order[1]) for order in _ORDER.finditer(words)}
    directions = [match.lastindex or 0 for match in _DIRECTION.finditer(words)]
    mix = _MIX.search(words)
    if len(orders) > 1 or not (directions or (orders and mix and mix[1])):
        return factors, text
    share = float(mix[1] or mix[3]) if mix else None
    if share is not None and (share > 100 or (mix and mix[1] and share + int(mix[2]) != 100)):
        return factors, text
    if share is not None and directions[:1] == [2]:
        share = 100 - share  # Writes were named first.
    direction = {frozenset({1}): "read", frozenset({2}): "write"}.get(frozenset(directions), "rw")
    if share is not None:
        direction = "rw"
    pattern, read_pct = canonical_pattern(
        f"rand{direction}" if True in orders else direction, share
    )
    factors["pattern"] = pattern
    if share is not None:
        factors["read_pct"] = read_pct
    for known in (_MIX, _ORDER, _DIRECTION):
        words = known.sub(" ", words)
    return factors, words
