"""The records of a campaign's folder. docs/data-format.md describes the whole folder."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, Literal

import msgspec

from nvmelab.model.rig import Rig
from nvmelab.model.step import Slot

FORMAT = 1
CAMPAIGN_FILE = "campaign.json"
RUN_FILE = "run.json"
CHECKSUMS_FILE = "SHA256SUMS"

Value = bool | int | float | str
Status = Literal["ok", "interrupted", "failed"]
UNWELL = ("interrupted", "failed")
SETTLING = "settling"  # In the table: a run that ended well, in a round before the steady window.
Role = Literal["target", "initiator", "both"]


class Point(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One combination of factors and options in an experiment."""

    id: str
    experiment: str
    factors: dict[str, Value]  # Columns of the table, as in effect. What is unknown is left out.
    settings: dict[str, Any]  # What the plan asked for, durations and options included.
    tenants: dict[str, dict[str, Value]] = {}  # The factors in which each has its own value.
    # Keys of the plan that wait for this point's results, each with its value.
    follow_ups: tuple[dict[str, Any], ...] = ()
    made_from: str = ""  # If it was made during the run: the point that it follows up.


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """The call of `nvmelab run` that began a campaign, without its secrets."""

    command: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()  # What --set was given.
    fit: bool = False


class Campaign(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    nvmelab: str
    origin: Literal["measured", "emulated"]
    plan: str
    description: str = ""
    by: tuple[str, ...] = ()  # The plan's: what its scorecard compares, and with which base.
    base: str = ""
    fitted: tuple[str, ...] = ()  # What was changed or left out to suit the rig.
    skipped: int = 0  # How many of the plan's points the check of the hosts found impossible.
    request: Request | None = None
    seed: int | None = None  # Of each round's order. Without one, the plan's order holds.
    rig: Rig
    points: tuple[Point, ...]

    @property
    def planned_points(self) -> tuple[Point, ...]:
        """Those that were known before the first run."""
        return tuple(point for point in self.points if not point.made_from)


class HostRecord(msgspec.Struct, frozen=True, kw_only=True):
    """One host's part in a run. `role` is "both" where the drives and the load share a host."""

    role: Role
    devices: int = 0  # How many it loaded.
    clock_offset_s: float = 0.0  # The host's clock less the controlling machine's.
    window_s: tuple[float, float] | None = (
        None  # The measured window, in epoch seconds of its own clock.
    )


class Run(msgspec.Struct, frozen=True, kw_only=True):
    point: str
    experiment: str
    repeat: int
    attempt: int
    status: Status
    reason: str = ""  # Why it did not end well.
    invocation: int  # Names the inventory under hosts/.
    factors: dict[str, Value]
    context: dict[str, Value] = {}  # Context columns: link_gbps, queue_size, overlap_pct and so on.
    hosts: dict[str, HostRecord] = {}
    warm_up: str = ""  # Under precision_pct: why the warm-up ended.
    warmed_up: bool | None = None
    stop: str = ""  # Under precision_pct, on a point's last run: why it gets no more repeats.
    converged: bool | None = None
    round: str = ""  # The shuffled round in which it took its turn. A late retry has none.
    first_round: int = 0  # Under steady_by: the repeat since which the rounds have had no break.

    @property
    def slot(self) -> Slot:
        return Slot(self.point, self.repeat, self.attempt)

    @property
    def began_s(self) -> float | None:
        """When its measured window began, in epoch seconds of the controlling machine."""
        hosts = self.hosts.values()
        return min((h.window_s[0] - h.clock_offset_s for h in hosts if h.window_s), default=None)


def point_id(experiment: str, factors: dict[str, Value], queue_depth: int | None) -> str:
    identity = json.dumps([factors, queue_depth], sort_keys=True)
    return f"{experiment}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def run_folders(campaign: Path) -> list[Path]:
    """The runs that have ended. One that is under way has a name that starts with a dot."""
    return sorted(path for path in campaign.glob("runs/*/[0-9]*-[0-9]*") if path.is_dir())


def slot_of(folder: Path) -> Slot | None:
    """The place that a run's folder has by its name. A copy such as "1-1 (1)" has none."""
    numbers = re.fullmatch(r"\.?([0-9]{1,9})-([0-9]{1,9})", folder.name)
    return Slot(folder.parent.name, int(numbers[1]), int(numbers[2])) if numbers else None


def invocations(folder: Path) -> list[int]:
    """The number of each `nvmelab run` that has left an inventory."""
    names = (path.name for path in folder.glob("hosts/*"))
    return sorted(int(name) for name in names if re.fullmatch(r"[1-9][0-9]{0,8}", name))
