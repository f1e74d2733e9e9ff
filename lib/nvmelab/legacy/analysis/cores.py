"""The fewest cores that reach an IOPS goal."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import pandas as pd

from nvmelab.datasets.published import report_of
from nvmelab.model.columns import FACTORS
from nvmelab.model.dataset import Dataset
from nvmelab.model.published import Goals, Where

from ..analysis import grouping
from ..analysis.grouping import COUNTS, EXPERIMENT, WORKLOAD

TOLERANCE_PCT = 10.0
DEFAULT_SHARES = (0.25, 0.5, 1.0)


def goals_of(data: Dataset, iops: Sequence[float] = ()) -> Sequence[Goals]:
    """`iops` for every workload. Without them, a report's own goals, or none for the default."""
    if iops:
        return [Goals(where={}, iops=tuple(iops))]
    report = report_of(data)
    return report.goals if report else ()


def needed(
    points: pd.DataFrame, goals: Sequence[Goals] = (), tolerance_pct: float = TOLERANCE_PCT
) -> list[pd.DataFrame]:
    """For each experiment that varies cores, a row for each workload, stack, side and goal.

    Without `goals`, each workload's are a quarter, a half and all of its best IOPS.
    """
    tables = (
        pd.DataFrame(_cells(rows, goals, tolerance_pct)) for rows in grouping.experiments(points)
    )
    return [table for table in tables if not table.empty]


def against_print(cells: pd.DataFrame, printed: pd.DataFrame) -> pd.DataFrame:
    """Adds what a report printed for each cell, and whether it agrees. "No data" is no number."""
    if printed.empty:
        return cells
    shared = [name for name in printed if name in cells and name in (*FACTORS, "side", "goal_iops")]
    theirs = dict(zip(grouping.keys(printed, shared), printed["cores"], strict=True))
    cell_keys = grouping.keys(cells, shared)
    in_print = pd.Series([key in theirs for key in cell_keys], cells.index)
    count = pd.Series([theirs.get(key) for key in cell_keys], cells.index, dtype=float)
    agrees = (count == cells["cores"]) | (count.isna() & cells["cores"].isna())
    words = count.map(lambda cores: "No data" if pd.isna(cores) else f"{cores:g}")
    return cells.assign(printed=words.where(in_print), agrees=agrees.where(in_print))


def stack_of(cells: pd.DataFrame) -> list[str]:
    """The factors that tell cells apart. They are among the columns before `side`."""
    return grouping.telling_apart(cells, takewhile(lambda name: name != "side", cells.columns))


def columns(cells: pd.DataFrame) -> list[str]:
    """What a table of cells shows."""
    basis = ["cores_of"] if (cells["cores_of"] == "measured busy").any() else []
    results = ["side", "goal_iops", "outcome", "cores", *basis, "iops", "printed", "agrees"]
    return [*stack_of(cells), *grouping.known(cells, *results)]


def _cells(
    rows: pd.DataFrame, goals: Sequence[Goals], tolerance_pct: float
) -> Iterator[dict[str, Any]]:
    workloads = grouping.workloads(rows)
    held = [name for name in grouping.factors_of(rows) if name not in COUNTS]
    stack = [name for name in held if any(grouping.varying(each, [name]) for each in workloads)]
    stacks = list(dict.fromkeys(grouping.keys(rows, stack)))
    constant = [*EXPERIMENT, *dict.fromkeys([*WORKLOAD, *(n for n in held if n not in stack)])]
    for side in ("initiator", "target"):
        if not any(_varies_cores(each, side) for each in workloads):
            continue
        for workload in workloads:
            counted = workload.join(_cores(workload, side)).dropna(subset=["iops", "cores"])
            measured = {grouping.keys(g, stack)[0]: g for g in grouping.groups(counted, stack)}
            for goal in _goals(workload, goals):
                for key in stacks:
                    yield (
                        {name: workload[name].iloc[0] for name in constant}
                        | dict(zip(stack, key, strict=True))
                        | {"side": side, "goal_iops": goal}
                        | _cell(measured.get(key), goal * (1 - tolerance_pct / 100))
                    )


def _cell(rows: pd.DataFrame | None, enough_iops: float) -> dict[str, Any]:
    """The point with the fewest cores that is fast enough. Else the fastest, as the evidence."""
    if rows is None:
        return {"outcome": "not measured", "cores": float("nan"), "cores_of": None}
    enough = rows[rows["iops"] >= enough_iops].sort_values(
        ["cores", "iops"], ascending=[True, False]
    )
    point = enough.iloc[0] if len(enough) else rows.sort_values("iops").iloc[-1]
    evidence = ["cores_of", "point", "repeats", "iops", "iops_low", "iops_high", "iops_interval"]
    return {
        "outcome": "reached" if len(enough) else "not reached",
        "cores": point["cores"] if len(enough) else float("nan"),
    } | {name: point[name] for name in evidence}


def _cores(rows: pd.DataFrame, side: str) -> pd.DataFrame:
    """The cores allowed. The host that holds the drives counts its busy cores if unrestricted."""
    allowed = rows[f"{side}_cores"]
    remote = rows["target"].notna() | rows["transport"].isin(["tcp", "rdma"])
    busy = rows["busy_cores"].where(remote == (side == "target"))
    kind = allowed.notna().map({True: "allowed", False: "measured busy"})
    return pd.DataFrame({"cores": allowed.fillna(busy), "cores_of": kind})


def _varies_cores(rows: pd.DataFrame, side: str) -> bool:
    """Whether some stack ran on more than one number of cores."""
    stack = [name for name in grouping.factors_of(rows) if name not in COUNTS]
    return any(_cores(each, side)["cores"].nunique() > 1 for each in grouping.groups(rows, stack))


def _goals(workload: pd.DataFrame, goals: Sequence[Goals]) -> Sequence[float]:
    if goals:
        return next((each.iops for each in goals if _covers(each.where, workload)), ())
    best = workload["iops"].max()
    return [share * best for share in DEFAULT_SHARES] if best > 0 else ()


def _covers(where: Where, rows: pd.DataFrame) -> bool:
    return not grouping.select(rows, where).empty
