"""Keeps the steady rounds of points that were run in rounds, and warns of those that have none."""

import re
from collections import defaultdict
from functools import cache
from operator import itemgetter

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.imported.grouping import ImportedRun, factor_key, join_points
from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.parts import Part
from nvmelab.datasets.imported.series import warm_up_rounds
from nvmelab.model.columns import Row
from nvmelab.model.words import listed
from nvmelab.stats.steady import SNIA, snia_decision

_FEWEST_ROUNDS = 4  # Fewer are often in order by chance.
_NAMED_ROUND = re.compile(r"([a-z]+)[ _.=-]?\{repeat\}", re.IGNORECASE)


def settled_points(
    runs: list[ImportedRun], assembly: Assembly
) -> tuple[list[list[ImportedRun]], list[ImportedRun]]:
    """Each such point's steady rounds, and the runs of all other points."""
    rounds = [run for run in runs if _may_be_a_round(run.parts[0])]
    points = []
    taken: set[int] = set()
    for point in join_points(rounds, Assembly(assembly.name)):
        if count := warm_up_rounds([run.pooled.row.get("iops") or 0 for run in point]):
            _note(point, count, assembly)
            points.append(point[count:])
            taken.update(map(id, point))
        elif point[0].parts[0].repeat:
            _warn_if_unsteady([run.pooled.row for run in point], assembly)
    for run in rounds:
        if id(run) not in taken:
            del run.pooled.row["repeat"]  # They are joined again, by all their factors.
    return points, [run for run in runs if id(run) not in taken]


def warn_of_unsteady_rounds(runs: list[ImportedRun], assembly: Assembly) -> None:
    """Of rounds that were not joined, and so are points with their number as a factor."""
    for name in words.ROUND_KEYS:
        alike = defaultdict(list)
        for row in (run.pooled.row for run in runs):
            if isinstance(row.get(name), float) and row.get("iops"):
                alike[factor_key(row | {name: None})].append(row)
        for rows in alike.values():
            _warn_if_unsteady(sorted(rows, key=itemgetter(name)), assembly)


def _warn_if_unsteady(rounds: list[Row], assembly: Assembly) -> None:
    iops = [row["iops"] for row in rounds if row.get("iops")]
    if len(iops) < _FEWEST_ROUNDS or not _falls_or_rises(iops):
        return
    if not (decision := snia_decision(iops)).converged:
        message = f"By SNIA's rule its series is {decision.reason}."
        advice = "No round gives the steady rate. Run more of them."
        for row in rounds:
            assembly.find("warning", "not-steady", row["source"], message, advice)


def _falls_or_rises(iops: list[float]) -> bool:
    """From its first round to its last, which lie at the ends of its range."""
    low, high = sorted([iops[0], iops[-1]])
    return (low, high) == (min(iops), max(iops)) and 100 * (high / low - 1) > SNIA.range_pct


def _may_be_a_round(part: Part) -> bool:
    if part.named and part.repeat:
        return part.typed is None and _counts_rounds(part.named.template)
    is_called_a_repeat = part.counter in words.REPEAT_KEYS - words.ROUND_KEYS
    return bool(part.point_place) and not is_called_a_repeat


@cache
def _counts_rounds(template: str) -> bool:
    word = _NAMED_ROUND.search(template)
    return bool(word and word[1].lower() in words.ROUND_KEYS)


def _note(point: list[ImportedRun], warm_up: int, assembly: Assembly) -> None:
    first, steady, last = (point[at].pooled.row for at in (0, warm_up, -1))
    message = (
        f"By SNIA's rule its point is steady over rounds {steady['repeat']} to {last['repeat']}, "
        f"so only those count. The first gave {first.get('iops') or 0:,.0f} IOPS."
    )
    tables = [run.parts[0].load.options for run in point]
    differing = {name for table in tables for name, _ in table.items() ^ tables[0].items()}
    if names := sorted(name for name in differing if not words.IDLE_OPTIONS.fullmatch(name)):
        message += f" The rounds differ in fio's {listed(names)}."
    assembly.find("note", "steady-rounds", steady["source"], message)
