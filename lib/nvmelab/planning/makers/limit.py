"""The search for the highest offered load that keeps a limit on latency."""

from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from nvmelab.datasets.campaign.limit_search import Limited, Offered
from nvmelab.model.plan import Settings
from nvmelab.planning.follow_ups import Maker, Measured
from nvmelab.stats.limit_search import LEAST_REPEATS, USUAL_PROBES


class WithinLimit(Maker):
    order = 1  # After the `offered_pct` points, whose results save this search some probes.
    sets = ("limit", "offered_iops", "repeats", "precision_pct", "max_repeats")

    def next_points(
        self, asked: Settings, base: Measured, made: Sequence[Measured]
    ) -> list[Settings]:
        offered = [
            Offered(each.settings.offered_iops or 0, each.runs, bool(each.settings.limit))
            for each in made
        ]
        if not (trial := Limited(asked.limit, base.runs, offered, asked.repeats).next_trial()):
            return []
        # Runs of an `offered_pct` point at the same rate count as repeats of this probe.
        shares = (each for each in offered if each.rate == trial.rate and not each.is_probe)
        return [_probe(asked, trial.rate, trial.repeats - sum(len(each.runs) for each in shares))]

    def expected_points(
        self, asked: Settings, base: Measured, made: Sequence[Measured]
    ) -> list[Settings]:
        """The usual probes: two are confirmed, and two are repeated in case they stalled."""
        probes = [each for each in made if each.settings.limit]
        if probes and all(each.runs for each in made) and not self.next_points(asked, base, made):
            return []
        peak = fmean(run["iops"] for run in base.runs)
        confirming = max(LEAST_REPEATS, asked.repeats)
        repeats = (confirming, confirming, 2, 2, *[1] * USUAL_PROBES)
        return [
            _probe(asked, round(peak * (0.6 + n / 50)) + n + 1, repeats[n])
            for n in range(max(1, USUAL_PROBES - len(probes)))
        ]


def _probe(asked: Settings, rate: int, repeats: int) -> Settings:
    return replace(asked, offered_iops=rate, repeats=repeats, precision_pct=None, max_repeats=None)


PART = WithinLimit()
