"""What campaigns measured of each point, and which of them add to each other's repeats."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.campaign.profiles import Profile
from nvmelab.datasets.pooling import PooledRun
from nvmelab.model.campaign import Campaign, Point, Run
from nvmelab.model.columns import Column, Row
from nvmelab.model.setups import Facts, differing, fact_column, fact_text, machines, merged
from nvmelab.stats.steady import Decision

_REPEAT_SETTINGS = ("repeats", "min_repeats", "max_repeats", "profile")


@dataclass
class Measured:
    """One point of one campaign, or of several that are pooled."""

    point: Point
    origin: str
    campaign: str  # The path of the first campaign that has it.
    settings: Row  # The name of its `rig`, and what its `plan` asked for.
    sameness: bytes  # The same wherever this was asked for on a rig of that name.
    family: bytes  # The sameness of the point that it was made from, or else its own.
    last_invocation: int = 0
    setup: dict[str, str] = field(default_factory=dict)  # The factors in which campaigns differ.
    # By tenant. A point without any has them under no name.
    runs: dict[str, list[tuple[Run, PooledRun]]] = field(default_factory=lambda: defaultdict(list))
    path_ios: Counter[str] = field(default_factory=Counter)
    profile: Profile | None = None  # The first that is whole.
    verdicts: list[Decision] = field(default_factory=list)  # On its window, in each campaign.

    def is_kin_of(self, other: "Measured") -> bool:
        return (self.family, self.setup) == (other.family, other.setup)

    def add(self, other: "Measured") -> None:
        for tenant, runs in other.runs.items():
            self.runs[tenant] += runs
        self.path_ios.update(other.path_ios)
        self.profile = self.profile or other.profile
        self.verdicts += other.verdicts

    def good_sources(self) -> list[str]:
        """Of the first tenant, which has the evidence of each run."""
        runs = next(iter(self.runs.values()), [])
        return [pooled.row["source"] for run, pooled in runs if run.status == "ok"]


def unmeasured(campaign: Campaign, place: str) -> list[Measured]:
    """The campaign's points, as yet without their runs."""
    settings, keys = {}, {}
    for point in campaign.points:
        asked = {key: value for key, value in point.settings.items() if key not in _REPEAT_SETTINGS}
        settings[point.id] = {"rig": campaign.rig.name, "plan": asked}
        same = (campaign.origin, point.id, point.experiment, point.factors, settings[point.id])
        keys[point.id] = msgspec.json.encode(same, order="sorted")
    return [
        Measured(
            point,
            campaign.origin,
            place,
            settings[point.id],
            sameness=keys[point.id],
            family=keys.get(point.made_from, keys[point.id]),
        )
        for point in campaign.points
    ]


def pooled_by_setup(measured: Sequence[Measured], assembly: Assembly) -> list[Measured]:
    """Hardware or a version in which campaigns of the same point differ becomes a factor."""
    if len({each.sameness for each in measured}) == len(measured):
        return list(measured)
    setups = _setups(measured, assembly)
    alike = defaultdict(list)
    for each, setup in zip(measured, setups, strict=True):
        if each.good_sources():
            alike[each.sameness].append(setup)
    facts = sorted({what for its_setups in alike.values() for what in differing(its_setups)})
    labels = {name for each in measured for name in each.point.factors}
    columns = {what: fact_column(what, labels) for what in facts}
    assembly.user_columns |= {name: Column(name, text=True) for name in columns.values()}
    pools: dict[Hashable, Measured] = {}
    for each, setup in zip(measured, setups, strict=True):
        each.setup = {columns[what]: fact_text(setup[what]) for what in facts if what in setup}
        if (pool := pools.setdefault((each.sameness, *each.setup.items()), each)) is not each:
            pool.add(each)
    return list(pools.values())


def _setups(measured: Sequence[Measured], assembly: Assembly) -> list[Facts]:
    """What each one's good runs met. Without any, all that its campaign last found."""
    evidence: dict[str, list[Any]] = assembly.evidence
    invocations = {row["source"]: row["invocation"] for row in evidence["invocations"]}
    invocations |= {each.campaign: each.last_invocation for each in measured}
    met = machines(invocations, evidence["stack"], evidence["inventory"])
    return [
        merged(map(met.__getitem__, each.good_sources() or [each.campaign])) for each in measured
    ]
