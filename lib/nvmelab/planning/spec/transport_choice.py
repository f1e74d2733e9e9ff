"""Gives each point with `transport = "auto"` the transport that its rig has."""

from collections.abc import Iterator

from msgspec.structs import replace

from nvmelab.model.plan import Experiment, Plan, Settings
from nvmelab.model.rig import Rig

AUTO = "auto"
_NO_DRIVES = "the rig has no drives or initiators, so a scratch file is measured, without SPDK"


def choose_transport(plan: Plan, rig: Rig) -> tuple[Plan, list[str]]:
    """The plan without "auto", and what the user must be told about it."""
    if all(each.transport != AUTO for part in plan.experiments for each in part.grid):
        return plan, []
    experiments = tuple(replace(part, grid=tuple(_chosen(part, rig))) for part in plan.experiments)
    notes = [_NO_DRIVES] if _has_only_files(rig) else []
    return replace(plan, experiments=experiments), notes


def _has_only_files(rig: Rig) -> bool:
    return not rig.initiators and not (rig.target and rig.target.drives)


def _chosen(experiment: Experiment, rig: Rig) -> Iterator[Settings]:
    for point in experiment.grid:
        if point.transport != AUTO:
            yield point
        # An external target is the rig's only one, and has namespaces in place of drives.
        elif rig.external:
            writable = all(each.expendable for each in rig.external.namespaces)
            state = point.drive_state if writable else None
            yield replace(point, transport="tcp", target=None, use_drive=None, drive_state=state)
        elif not _has_only_files(rig):
            yield replace(point, transport="tcp" if rig.initiators else "pcie")
        elif not (point.load_uses_spdk and experiment.spdk_optional):
            yield replace(point, transport="file", use_drive=None)
