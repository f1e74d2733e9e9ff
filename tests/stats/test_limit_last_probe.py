"""A search whose first runs were lucky."""

import math

from nvmelab.stats.limit_search import MAX_PROBES, Probe, Search


def test_a_probe_is_left_to_go_lower_when_the_repeats_break_every_load():
    runs: dict[int, list[float]] = {}

    def search():
        probes = [Probe(rate, tuple(own)) for rate, own in runs.items()]
        return Search(70_000, probes, spent=len(runs), repeats=3)

    while trial := search().next_trial():
        own = runs.setdefault(trial.rate, [])
        keeps = trial.rate < 20_000 or (not own and trial.rate < 52_000)
        own.append(0.9 if keeps else math.inf)
    assert len(runs) <= MAX_PROBES and len(search().kept.ratios) == 3
