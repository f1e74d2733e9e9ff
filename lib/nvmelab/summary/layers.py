"""Findings on where the CPU goes: the kernel beside SPDK, and the layer that a setting moves."""

import math
from collections.abc import Iterator

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.conditions import sound
from nvmelab.analysis.points import AnyRow as Point
from nvmelab.analysis.selection import ordered, require
from nvmelab.model.factors import EXPERIMENT, groups
from nvmelab.model.layers import LAYER_COLUMNS, MOST_UNMAPPED_PCT, OTHER_PROGRAMS, POLLING, UNMAPPED
from nvmelab.model.words import amount, quantity, term
from nvmelab.questions.cpu_layers import TOTAL
from nvmelab.questions.sentences import Finding, Speaker, fitted

_LEAST_SAMPLES = 200
# A layer has moved if its share has by so many standard errors, and by so much of the whole.
_LEAST_ERRORS, _LEAST_SHARE = 4, 0.03
_STACK = ("target", "initiator", "engine")
_LAYERS = [
    each.name for key, each in LAYER_COLUMNS.items() if key not in (OTHER_PROGRAMS, UNMAPPED)
]
# Polling takes whatever time the work leaves, so its change explains nothing.
_WORK = [name for name in _LAYERS if name != LAYER_COLUMNS[POLLING].name]


def in_layers(layers: pd.DataFrame) -> list[Finding]:
    """What the rows of `cpu_layers` show, the weightiest first."""
    require(layers, TOTAL.name)
    rows = sound(layers)
    rows = rows[(rows["samples"] >= _LEAST_SAMPLES) & (rows["unmapped_pct"] <= MOST_UNMAPPED_PCT)]
    if rows.empty:
        return []
    say = Speaker(rows)
    told = [name for name in naming.apart(rows) if name not in (*EXPERIMENT, *_STACK, "role")]
    # The host that holds the drives comes first, as it does wherever cores are counted.
    rows = ordered(rows, told).sort_values("role", key=lambda r: r == "initiator", kind="stable")
    moved = sorted(_moved(rows, told, say), key=lambda one: -one.size)
    found = [*_side_by_side(rows, told, say), *moved] or list(_alone(rows, told, say))
    by_topic: dict[str, Finding] = {}
    for one in found:
        by_topic.setdefault(one.topic, one)
    return list(by_topic.values())


def _side_by_side(rows: pd.DataFrame, told: list[str], say: Speaker) -> Iterator[Finding]:
    for alike in groups(rows, [*EXPERIMENT, "role", *told]):
        by_stack = {_stack(row): row for row in reversed(alike.to_dict("records"))}
        if (kernel := by_stack.get("kernel")) and (spdk := by_stack.get("spdk")):
            text = f"the {_host(kernel)} spends {_cost(kernel, say)}; SPDK's {_cost(spdk, say, '')}"
            sentence = fitted(text, _case(kernel, told, say))
            ids, ratio = [kernel["point"], spdk["point"]], spdk[TOTAL.name] / kernel[TOTAL.name]
            yield Finding(sentence, ratio, ids, [], [], [TOTAL.name], topic=kernel["role"])


def _moved(rows: pd.DataFrame, told: list[str], say: Speaker) -> Iterator[Finding]:
    """From a factor's first value to its last."""
    for factor in told:
        others = [name for name in told if name != factor]
        for alike in groups(rows.dropna(subset=factor), [*EXPERIMENT, "role", *_STACK, *others]):
            records = ordered(alike, [factor]).to_dict("records")
            base, new = records[0], records[-1]
            errors, layer = max((_errors_apart(base, new, name), name) for name in _WORK)
            if errors >= _LEAST_ERRORS:
                was, now = (say.quantity(layer, row) for row in (base, new))
                before, after = (amount(factor, row[factor], say.own) for row in (base, new))
                text = f"on the {_host(base)}, {term(layer, say.own)} takes {was} per I/O "
                text += f"with {before}, and {now} with {after}"
                sentence, ids = (
                    fitted(text, _case(base, others, say)),
                    [base["point"], new["point"]],
                )
                topic = f"{factor} on the {_host(base)}"
                yield Finding(
                    sentence, new[layer] - base[layer], ids, [], [], [layer], errors, topic
                )


def _alone(rows: pd.DataFrame, told: list[str], say: Speaker) -> Iterator[Finding]:
    for row in rows.to_dict("records"):
        sentence = fitted(f"the {_host(row)} spends {_cost(row, say)}", _case(row, told, say))
        ids = [row["point"]]
        yield Finding(sentence, row[TOTAL.name], ids, [], [], [TOTAL.name], topic=row["role"])


def _errors_apart(base: Point, new: Point, layer: str) -> float:
    """How far a layer's share has moved, or 0 unless its time has moved the same way.

    When one layer grows, the shares of all others shrink although their times do not.
    """
    shares = [row[layer] / row[TOTAL.name] for row in (base, new)]
    change, mean = shares[1] - shares[0], sum(shares) / 2
    change_us = (new[layer] - base[layer]) * math.copysign(1, change)
    if abs(change) < _LEAST_SHARE or change_us < _LEAST_SHARE * base[TOTAL.name]:
        return 0
    return float(
        abs(change) / (mean * (1 - mean) * (1 / base["samples"] + 1 / new["samples"])) ** 0.5
    )


def _stack(row: Point) -> str:
    return str(row["target" if row["role"] == "target" else "initiator"])


def _host(row: Point) -> str:
    """As in "kernel target". A host that holds both ends is named by its driver."""
    stack = "SPDK" if _stack(row) == "spdk" else _stack(row)
    return f"{stack} {'stack' if row['role'] == 'both' else row['role']}"


def _cost(row: Point, say: Speaker, of: str = " of CPU per I/O") -> str:
    largest = max(_LAYERS, key=lambda name: row[name])
    share = f"{row[largest] / row[TOTAL.name]:.0%} in {term(largest, say.own)}"
    return f"{quantity(TOTAL.name, row[TOTAL.name], say.own)}{of}, {share}"


def _case(row: Point, names: list[str], say: Speaker) -> str:
    text = naming.describe(row, names, say.own)
    return f" ({text})" if text else ""
