"""Loads a campaign, or a folder of campaigns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.campaign_run import RunReader
from nvmelab.datasets.description import Description
from nvmelab.datasets.pooling import PooledRun
from nvmelab.datasets.table import Row
from nvmelab.formats.facts import read_facts
from nvmelab.model.campaign import Campaign, Point, Run, read_campaign, read_run, run_folders
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError
from nvmelab.stats.stopping import STOPPING_CONFIDENCE

_REPEAT_SETTINGS = ("repeats", "min_repeats", "max_repeats")


@dataclass
class _Measured:
    point: Point
    origin: str
    campaign: str  # The path of the first campaign that has it.
    runs: list[tuple[Run, PooledRun]] = field(default_factory=list)


def load_campaigns(root: Path, folders: Sequence[Path], name: str, about: Description) -> Dataset:
    """Campaigns that measured the same point on the same rig add to its repeats."""
    assembly = Assembly(name)
    campaigns = [read_campaign(folder) for folder in folders]
    measured: dict[bytes, _Measured] = {}
    invocations = 0
    for folder, campaign in zip(folders, campaigns, strict=True):
        place = folder.relative_to(root).as_posix()
        points = {
            point.id: measured.setdefault(
                _sameness(point, campaign), _Measured(point, campaign.origin, place)
            )
            for point in campaign.points
        }
        _read_runs(root, folder, points, invocations, assembly)
        invocations += _read_inventories(folder, invocations, assembly)
    _add_points(list(measured.values()), about, assembly)
    emulated = any(campaign.origin == "emulated" for campaign in campaigns)
    descriptions = {campaign.description for campaign in campaigns}
    return assembly.dataset(
        origin="emulated" if emulated else "measured",
        path=root,
        title=about.title or (descriptions.pop() if len(descriptions) == 1 else ""),
        credit=about.credit,
        caveats=about.caveats,
        campaigns=tuple(campaigns),
    )


def _sameness(point: Point, campaign: Campaign) -> bytes:
    settings = {key: value for key, value in point.settings.items() if key not in _REPEAT_SETTINGS}
    same = (campaign.origin, campaign.rig.name, point.id, point.experiment, point.factors, settings)
    return msgspec.json.encode(same, order="sorted")


def _read_runs(
    root: Path, folder: Path, points: dict[str, _Measured], invocations: int, assembly: Assembly
) -> None:
    for run_folder in run_folders(folder):
        source = run_folder.relative_to(root).as_posix()
        try:
            run = read_run(run_folder)
            if run.point not in points:
                raise InputError(f"Its point '{run.point}' is not in the campaign.")
        except InputError as error:
            message = str(error).removeprefix(f"{run_folder}/")
            assembly.find("error", "damaged-file", source, message, "The run is left out.")
            continue
        points[run.point].runs.append((run, RunReader(run_folder, source, run, assembly).read()))
        assembly.evidence["invocations"].append(
            {"source": source, "invocation": invocations + run.invocation}
        )


def _read_inventories(folder: Path, earlier: int, assembly: Assembly) -> int:
    """Invocations are numbered on from those of earlier campaigns. Returns this one's last."""
    paths = [path for path in folder.glob("hosts/*/*/inventory.tsv") if path.parts[-3].isdecimal()]
    for path in sorted(paths, key=lambda path: (int(path.parts[-3]), path)):
        place = {"invocation": earlier + int(path.parts[-3]), "host": path.parent.name}
        assembly.evidence["inventory"] += (
            place | fact._asdict() for fact in read_facts(path.read_bytes())
        )
    return max((int(path.parts[-3]) for path in paths), default=0)


def _add_points(measured: list[_Measured], about: Description, assembly: Assembly) -> None:
    ids = Counter(each.point.id for each in measured)
    campaigns_of = defaultdict(set)
    for each in measured:
        campaigns_of[_looks(each.point)].add(each.campaign)
    for each in measured:
        point = each.point
        identity: Row = about.constants() | point.factors
        identity |= {"origin": each.origin, "experiment": point.experiment}
        identity["point"] = point.id if ids[point.id] == 1 else f"{each.campaign}/{point.id}"
        if len(campaigns_of[_looks(point)]) > 1:
            identity["variant"] = each.campaign
        each.runs.sort(
            key=lambda pair: (Path(pair[1].row["source"]).parent, pair[0].repeat, pair[0].attempt)
        )
        # Stopping when an interval is narrow would make a plain 95% one cover too seldom.
        confidence = STOPPING_CONFIDENCE if point.settings.get("precision_pct") else 0.95
        row = assembly.add_point(identity, [pooled for _, pooled in each.runs], confidence)
        _heed_stopping(row, each.runs, assembly)


def _looks(point: Point) -> bytes:
    return msgspec.json.encode((point.experiment, point.factors), order="sorted")


def _heed_stopping(point: Row, runs: list[tuple[Run, PooledRun]], assembly: Assembly) -> None:
    for run, pooled in runs:
        if run.warmed_up is False and run.status == "ok":
            message = f"The warm-up ended before the load was steady: {run.warm_up.rstrip('.')}."
            advice = "Allow a longer warm-up, or prepare the drives with drive_state."
            assembly.find("warning", "not-warmed-up", pooled.row["source"], message, advice)
    if last := next((run for run, _ in reversed(runs) if run.stop), None):
        point["reason"] = last.stop
        if last.converged is False:
            message = (
                f"The repeats ended short of the precision asked for: {last.stop.rstrip('.')}."
            )
            advice = "Allow more repeats, or find what varies between them."
            assembly.find("warning", "not-converged", point["point"], message, advice)
