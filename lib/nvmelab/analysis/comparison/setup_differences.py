"""The hardware, versions and settings behind some runs, and how two sets of runs differ in them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from nvmelab.analysis.failures import plan_ids, plan_settings
from nvmelab.model.columns import factors_among
from nvmelab.model.dataset import Dataset
from nvmelab.model.declarations import own_columns
from nvmelab.model.setups import Facts, differing, fact_text, in_effect, machines, merged
from nvmelab.model.words import as_text


def machines_of(data: Dataset) -> dict[str, Facts]:
    """By a run's source, the hardware and versions that it met."""
    invocations = dict(data.invocations[["source", "invocation"]].to_numpy(object))
    return machines(invocations, data.stack.to_numpy(object), data.inventory.to_numpy(object))


def mixed_pools(data: Dataset, points: Iterable[str]) -> dict[str, list[str]]:
    """Of these points, those whose runs met different hardware or versions, and what differed."""
    if data.invocations["invocation"].nunique() < 2:
        return {}
    of_runs, of_points = machines_of(data), defaultdict(list)
    for point, source in _good_runs(data, points).to_numpy():
        of_points[point].append(of_runs.get(source, {}))
    return {
        point: [f"{what} ({' | '.join(states)})" for what, states in mixed.items()]
        for point, met in of_points.items()
        if (mixed := differing(met))
    }


def setup_facts(data: Dataset, points: Iterable[str]) -> Facts:
    """Everything that may have shaped the results of these points."""
    wanted = set(points)
    sources = set(_good_runs(data, wanted)["source"])
    facts = merged(each for source, each in machines_of(data).items() if source in sources)
    facts |= in_effect(data.stack[data.stack["source"].isin(sources)].to_numpy(object))
    rows = data.points[data.points["point"].isin(wanted)]
    factors = factors_among(rows.columns, own_columns(rows))
    for name in ("origin", "link_gbps", "percentile_of", *factors):
        facts[name] = {str(as_text(value)) for value in rows[name].dropna().unique()}
    planned = plan_settings(data)
    for settings in (one for point in plan_ids(rows) for one in planned.get(point, ())):
        for name, value in flat_settings(settings):
            if name not in rows:
                facts.setdefault(f"plan {name}", set()).add(value)
    return facts


def differences(base: Facts, new: Facts, *, one_sided: bool) -> pd.DataFrame:
    """`what`, `base` and `new`. With `one_sided`, also the facts that only one side records."""
    rows = [
        (what, *(fact_text(side.get(what, ())) or None for side in (base, new)))
        for what in sorted(base.keys() | new.keys() if one_sided else base.keys() & new.keys())
        if base.get(what, set()) != new.get(what, set())
    ]
    return pd.DataFrame(rows, columns=["what", "base", "new"])


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from flat_settings(value, f"{prefix}{name}.")
        elif text := as_text(value):
            yield prefix + name, text


def _good_runs(data: Dataset, points: Iterable[str]) -> pd.DataFrame:
    good = data.runs["point"].isin(set(points)) & (data.runs["status"] == "ok")
    return data.runs.loc[good, ["point", "source"]]
