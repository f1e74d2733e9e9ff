"""What a search for the most IOPS within a limit has found, from its runs.

The planner and the table both judge by this. It does not import pandas.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from nvmelab.datasets.pooling import put_interval
from nvmelab.model.campaign import CAMPAIGN_FILE, Point
from nvmelab.model.columns import INTERVAL_PARTS, Row
from nvmelab.model.offered import is_short
from nvmelab.model.plan import Settings
from nvmelab.model.tomlfile import convert
from nvmelab.stats.intervals import Interval
from nvmelab.stats.limit_search import LEAST_REPEATS, MAX_PROBES, Probe, Search, Trial, score_of

Runs = Sequence[Mapping[str, Any]]  # The results of each good run.


class Offered(NamedTuple):
    """A point at an offered load."""

    rate: int
    runs: Runs
    is_probe: bool  # The search chose it.


class Limited(NamedTuple):
    """Limits on latency, and the runs at full speed and at each offered load."""

    limit: Mapping[str, float]
    peak_runs: Runs
    offered: Sequence[Offered]
    repeats: int  # The plan's.
    awaits_runs: bool = False  # A load has been chosen, and has yet to get all its runs.

    def next_trial(self) -> Trial | None:
        if self._peak_keeps_it() or not self._can_judge():
            return None
        return self.search().next_trial()

    def search(self) -> Search:
        rates = dict.fromkeys(each.rate for each in self.offered if each.runs)
        probes = [
            Probe(rate, tuple(self._ratio(run, rate) for run in self._runs_at(rate)))
            for rate in rates
        ]
        return Search(
            fmean(run["iops"] for run in self.peak_runs),
            probes,
            spent=sum(each.is_probe for each in self.offered if each.runs),
            repeats=max(LEAST_REPEATS, self.repeats),
        )

    def answer(self, peak: Row) -> Row:
        """The columns that the row of the point at full speed gains."""
        if not self.peak_runs:
            return {"limit_verdict": "unfinished"}
        if self._peak_keeps_it():
            parts = ("", *INTERVAL_PARTS)
            return {"limit_verdict": "peak"} | {
                f"iops_at_limit{part}": peak.get(f"iops{part}") for part in parts
            }
        if not self._can_judge():
            return {"limit_verdict": "unmeasured"}
        search = self.search()
        # Campaigns that are pooled each ended on their own probes.
        is_open = search.spent <= MAX_PROBES and search.next_trial()
        if is_open and (self.awaits_runs or not search.has_answer):
            return {"limit_verdict": "unfinished"}
        if not (kept := search.confirmed):
            return {"limit_verdict": "none"}
        _, low, high = search.interval(kept)
        runs = zip(self._runs_at(kept.rate), kept.ratios, strict=True)
        iops = min(kept.rate, fmean(run["iops"] for run, ratio in runs if not kept.is_stall(ratio)))
        row: Row = {"limit_verdict": "found" if search.broken else "peak"}
        put_interval(row, "iops_at_limit", Interval(iops, min(low, iops), high), "bounds")
        return row

    def stalls_set_aside(self) -> str:
        """What a `found` or `peak` answer leaves out, in a sentence, or else nothing."""
        if not self.peak_runs or self._peak_keeps_it() or not self._can_judge():
            return ""
        search = self.search()
        within = [each for each in search.probes if score_of(each.steady) <= 1]
        if not search.confirmed or not (stalls := sum(each.stalls for each in within)):
            return ""
        runs = sum(len(each.ratios) for each in within)
        return (
            f"At loads that otherwise keep the limit, {stalls} of {runs} runs stalled and broke "
            "it. The answer leaves those out."
        )

    def _runs_at(self, rate: int) -> Runs:
        return [run for each in self.offered if each.rate == rate for run in each.runs]

    def _ratio(self, run: Mapping[str, Any], rate: int = 0) -> float:
        if is_short(run["iops"], rate):
            return math.inf
        ratios = [float(run.get(name) or math.nan) / us for name, us in self.limit.items()]
        return math.nan if any(map(math.isnan, ratios)) else max(ratios)

    def _peak_keeps_it(self) -> bool:
        """Full speed has no schedule, so it cannot keep a limit on a scheduled percentile."""
        ratios = tuple(map(self._ratio, self.peak_runs))
        return not any(map(math.isnan, ratios)) and score_of(ratios) <= 1

    def _can_judge(self) -> bool:
        """Not if the load generator leaves the result out."""
        ratios = (self._ratio(run, each.rate) for each in self.offered for run in each.runs)
        return not any(map(math.isnan, ratios))


def limit_of(point: Point) -> object:
    """As it is stored, or None if its plan set none."""
    return next((one["limit"] for one in point.follow_ups if "limit" in one), None)


def limited_of(point: Point, runs: Runs, made: Sequence[tuple[Point, Runs]]) -> Limited:
    """Of a stored point that has a limit, and those `made` from it."""
    where = f"{CAMPAIGN_FILE}: {point.id}"
    asked = [(convert(each.settings, Settings, where), good_runs) for each, good_runs in made]
    return Limited(
        convert({"limit": limit_of(point)}, Settings, where).limit,
        runs,
        [Offered(each.offered_iops or 0, good_runs, bool(each.limit)) for each, good_runs in asked],
        convert(point.settings, Settings, where).repeats,
        awaits_runs=any(len(good_runs) < each.repeats for each, good_runs in asked),
    )
