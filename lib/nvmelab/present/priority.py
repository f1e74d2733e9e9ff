"""Which of many groups of points a page shows first."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from nvmelab.analysis.selection import known
from nvmelab.analysis.workloads import USUAL_KIB
from nvmelab.model.factors import keys


def by_turns(groups: Iterable[pd.DataFrame]) -> list[int]:
    """Their places. Each experiment, axis and pattern gets a turn before any gets a second."""
    turns, ranks = Counter[Any](), dict[int, Any]()
    about = [(_worth(rows), keys(rows, ["experiment", "axis", "pattern"])[0]) for rows in groups]
    for place in sorted(range(len(about)), key=lambda place: about[place][0]):
        _, (experiment, axis, pattern) = about[place]
        ranks[place] = turns[experiment, axis, pattern], pattern != "randread", len(ranks)
        turns[experiment, axis, pattern] += 1
    return sorted(ranks, key=ranks.__getitem__)


def _worth(rows: pd.DataFrame) -> tuple[int, bool, float]:
    rates = (rows[name].mean() for name in known(rows, "bw_mibps", "iops")[:1])
    return -len(rows), set(keys(rows, ["block_kib"])) != {(USUAL_KIB,)}, -max(rates, default=0)
