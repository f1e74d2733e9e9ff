"""The key `flush`: where it takes effect, and what it does to a limit on latency."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from nvmelab.model.flushes import CALLS, is_flushed, is_of_flush, results_for
from nvmelab.model.plan import Settings
from nvmelab.planning.spec.options import fio_flag


def with_limit_on_flush(point: Settings) -> Settings:
    """A limit on the latency of flushed writes is one on their flushes."""
    workload = {"flush": point.flush, "read_pct": point.read_pct}
    limit: dict[str, float] = {}
    for name, bound in point.limit.items():
        for result in results_for(workload, name):
            limit[result] = min(bound, limit.get(result, bound))
    return replace(point, limit=limit)


def impossible_flushes(point: Settings) -> Iterator[str]:
    """Why these settings would not flush as they say."""
    if point.asks_for_flush and "flush" in point.labels:
        yield "labels.flush: the key flush fills that column, so give the label another name"
    for load in point.workloads.values():
        if load.flush and (calls := _calls_in_options(load)):
            yield f"flush: give either it or fio's own option {calls[0]}"
    if not point.flushes and not _calls_in_options(point):
        for name in filter(is_of_flush, point.limit):
            yield f"limit.{name}: only writes with a flush have that result"


def unused_flush(asked: Iterable[Settings], settled: Iterable[Settings]) -> Iterator[str]:
    """A point that only reads ignores `flush`, but some point of the plan must use it."""
    loads = (load for each in asked for load in each.workloads.values())
    if any(is_flushed(load.flush) for load in loads) and not any(each.flushes for each in settled):
        yield "flush: no point writes, so nothing would be flushed. Give a pattern that writes."


def limits_beside_flushes(points: Iterable[Settings]) -> Iterator[str]:
    """A remark on points with a limit, where fio's own options make them flush."""
    limited = (each for each in points if not any(map(is_of_flush, each.limit)))
    if any(each.writes and _calls_in_options(each) for each in limited):
        yield (
            "Under fio_options that flush, a limit such as p99_us is on the write without its "
            "flush. Use the key flush, or a limit such as flush_p99_us."
        )


def _calls_in_options(point: Settings) -> list[str]:
    return [call for call in CALLS if fio_flag(point, call)]
