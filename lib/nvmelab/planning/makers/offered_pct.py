"""An offered load as a share of what the same point did at full speed."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from nvmelab.model.plan import Settings
from nvmelab.planning.follow_ups import Maker, Measured


class ShareOfPeak(Maker):
    sets = ("offered_pct", "offered_iops")

    def next_points(
        self, asked: Settings, base: Measured, made: Sequence[Measured]
    ) -> list[Settings]:
        # Keep a rate once it is chosen, even if more repeats later move the peak.
        if any(each.settings.offered_pct == asked.offered_pct for each in made):
            return []
        iops = fmean(run["iops"] for run in base.runs) * (asked.offered_pct or 0) / 100
        return [replace(asked, offered_iops=max(1, round(float(f"{iops:.3g}"))))]


PART = ShareOfPeak()
