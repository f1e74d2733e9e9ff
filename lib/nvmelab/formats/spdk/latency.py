"""The percentile lists and histograms that spdk_nvme_perf and bdevperf print alike."""

import re

from nvmelab.formats.records import Flow, Tail, remark
from nvmelab.formats.units import NUMBER
from nvmelab.model.finding import Finding
from nvmelab.stats.histogram import histogram

_CUTOFF = re.compile(rf"^ *({NUMBER})% : +({NUMBER})us", re.M)
_BUCKET = re.compile(rf"^ *{NUMBER} - +({NUMBER}): +({NUMBER})% +\( *(\d{{1,15}})\)", re.M)
_LAST_CUTOFF = 99.9999


def add_tails(flows: list[Flow], sections: list[str]) -> list[Finding]:
    """Give each flow its latencies, from sections that follow the order of the table's rows."""
    summaries = [matches for text in sections if (matches := _CUTOFF.findall(text))]
    buckets = [matches for text in sections if (matches := _BUCKET.findall(text))]
    has_summaries = len(summaries) == len(flows) and float(summaries[-1][-1][0]) >= _LAST_CUTOFF
    has_buckets = len(buckets) == len(flows) and all(float(rows[-1][1]) == 100 for rows in buckets)
    for number, flow in enumerate(flows if has_summaries or has_buckets else []):
        cutoffs = summaries[number] if has_summaries else []
        flow.tail = Tail("lat", {float(pct): float(lat_us) for pct, lat_us in cutoffs})
        if has_buckets:
            # SPDK's own percentile is the end of a bucket.
            ends_us, _, counts = zip(*buckets[number], strict=True)
            flow.tail.bins = histogram(list(map(float, ends_us)), list(map(int, counts)))
            flow.ios = int(flow.tail.bins.counts.sum()) or None
    if (summaries and not has_summaries) or (buckets and not has_buckets):
        return [remark("warning", "damaged-file", "Its latency histograms are cut short.")]
    return []
