"""The latencies that a comparison was meant to watch, and that have no row in it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from nvmelab.analysis.pairing import Pair
from nvmelab.analysis.weighing import has_result
from nvmelab.model.flushes import results_for

_ONE_SIDED = (
    "only one side flushes, so their latencies are not alike. Choose with --metric: iops, or "
    "p99_us for the I/O without its flushes"
)


class Gap(NamedTuple):
    why: str
    holds_gate: bool = False


def unjudged(pairs: Sequence[Pair], metrics: Sequence[str], *, gated: bool) -> list[Gap]:
    """A sentence for each kind of gap. What neither side has is said only if `gated`."""
    counts = Counter(gap for pair in pairs for gap in _gaps(pair, metrics, gated))
    return [
        gap._replace(why=f"At {count} of {len(pairs)} points, {gap.why}.")
        for gap, count in counts.items()
    ]


def _gaps(pair: Pair, metrics: Sequence[str], gated: bool) -> Iterator[Gap]:
    for metric in metrics or ["p99_us"]:
        old, new = (results_for(point, metric) for point in pair)
        if old[0] == new[0]:
            continue
        if metrics:
            yield Gap(f"only one side flushes, and {metric} does not count its flushes")
        elif has_result(pair.base, old[0]) or has_result(pair.new, new[0]):
            yield Gap(_ONE_SIDED, holds_gate=True)
            return
    if gated and not metrics:
        is_offered = all(pd.notna(point["offered_iops"]) for point in pair)
        watched = ["p99_us", "scheduled_p99_us"] if is_offered else ["p99_us"]
        names = (name for each in watched for point in pair for name in results_for(point, each))
        for name in dict.fromkeys(names):
            if not any(has_result(point, name) for point in pair):
                yield Gap(f"{name} was not judged, since neither side has it")
