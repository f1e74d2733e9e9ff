"""Factors from words: a workload such as "4KiB 70/30% Random Read/Write", or a table's caption."""

import re
from typing import Any

from nvmelab.formats.units import size_bytes
from nvmelab.model.columns import CHOICES, canonical_pattern

_SIZE = re.compile(r"(?<![\w.])(\d{1,9}(?:\.\d)? ?(?:[km]i?b?|b))\b(?! iops)")
_MIX = re.compile(r"(?P<first>\d{1,3}) ?%? ?[/:] ?(?P<second>\d{1,3}) ?%?|(?P<only>\d{1,3}) ?%")
_DEPTH = re.compile(r"\b(?:qd|queue depth) ?[=:]? ?(\d{1,6})\b")
_ORDER = re.compile(r"\b(?:(?P<random>rand(?:om)?|rnd)|seq(?:uential)?)\b\.?")
_DIRECTION = re.compile(
    r"\b(?:(?P<read>reads?)|(?P<write>writes?)|(?P<rw>r/?w|mix(?:ed)?|readwrite))\b"
)
_MIXED = re.compile(r"mix|rw|\d ?%|\d ?[/:] ?\d", re.IGNORECASE)
_OF_BLOCKS = re.compile(r"\b(?:bs|blocks?|reads?|writes?|rand|random|seq|sequential|iops)\b")
_WORD = re.compile(r"[^\W_]+")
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
    return factors if "pattern" in factors and not _WORD.search(rest) else {}


def names_a_workload(text: str) -> bool:
    return "pattern" in split_workload(text)[0]


def states_order(text: str) -> bool:
    return bool(_ORDER.search(_spaced(text)))


def read_choice(name: str, text: str) -> str:
    """Our word for a transport or a stack such as "NVMe/TCP" or "Linux kernel", or the text."""
    if name not in CHOICES:
        return text
    words = re.sub(r"[\W_]+", "", text.lower())
    fitting = (each for each in CHOICES[name] if re.fullmatch(_SPELLINGS.get(each, each), words))
    return next(fitting, text)


def read_stacks(text: str) -> dict[str, Any]:
    """The transport, the stacks and the backing that a caption states without doubt."""
    lower = text.lower()
    factors = {"backing": "null"} if "null block device" in lower else {}
    if re.search(r"\b(?:vs|versus|against)\b", lower):
        return factors
    if len(transports := set(re.findall(r"\b(?:tcp|rdma|pcie)\b", lower))) == 1:
        factors["transport"] = transports.pop()
    return factors | {role: stack for stack, role in _STACK.findall(lower)}


def split_workload(text: str) -> tuple[dict[str, Any], str]:
    """The workload and depth that a caption states without doubt, and its other words."""
    factors, rest = _workload(text)
    # "Read" may be random, and "random read and write" may be two workloads.
    is_two = factors.get("pattern") in ("rw", "randrw") and not _MIXED.search(text)
    if "pattern" in factors and (is_two or not states_order(text)):
        factors, rest = _size_and_depth(_spaced(text))
    other_words = set(_WORD.findall(rest))
    if factors.keys() == {"block_kib"} and other_words and not _OF_BLOCKS.search(rest):
        return {}, text  # As in "64 MB cache".
    if not factors:
        return {}, text
    other_words -= {"bs", "block", "blocks", "size", "at"}
    kept = _WORD.sub(lambda word: word[0] if word[0].lower() in other_words else "", text)
    return factors, " ".join(word for each in kept.split() if (word := each.strip("_-–—,:;=/%()")))


def _spaced(text: str) -> str:
    return re.sub(r"\b(rand|seq)(?=read|write|rw)", r"\1 ", re.sub("[_-]", " ", text.lower()))


def _size_and_depth(words: str) -> tuple[dict[str, Any], str]:
    factors: dict[str, Any] = {}
    if len(sizes := set(_SIZE.findall(words))) == 1:
        factors["block_kib"] = (size_bytes(sizes.pop()) or 0) / 1024
        words = _SIZE.sub(" ", words)
    if len(depths := set(_DEPTH.findall(words))) == 1:
        factors["queue_depth"] = float(depths.pop())
        words = _DEPTH.sub(" ", words)
    return factors, words


def _workload(text: str) -> tuple[dict[str, Any], str]:
    """The factors, and the words that are left."""
    factors, words = _size_and_depth(_spaced(text))
    orders = {"rand" if order["random"] else "" for order in _ORDER.finditer(words)}
    directions = [each.lastgroup for each in _DIRECTION.finditer(words)]
    mix = _MIX.search(words)
    if not directions and orders and mix and mix["second"]:
        directions = ["rw"]  # As in "random 70/30".
    if not directions or len(orders) > 1:
        return factors, words
    read_pct = None
    if mix:
        share = float(mix["first"] or mix["only"])
        if share > 100 or (mix["second"] and share + int(mix["second"]) != 100):
            return factors, words
        read_pct = 100 - share if directions[0] == "write" else share
    direction = "rw" if mix or len(set(directions)) > 1 else directions[0]
    factors["pattern"], read_pct = canonical_pattern(f"{''.join(orders)}{direction}", read_pct)
    if mix:
        factors["read_pct"] = read_pct
    for known in (_MIX, _ORDER, _DIRECTION):
        words = known.sub(" ", words)
    return factors, words
