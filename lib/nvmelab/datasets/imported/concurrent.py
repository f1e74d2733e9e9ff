"""Says where like runs met in time, although nothing showed that they are to be added."""

from collections import defaultdict
from itertools import pairwise

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.imported.grouping import ImportedRun
from nvmelab.datasets.imported.series import LOOSE_OVERLAP, ran_together
from nvmelab.model.columns import WORKLOAD


def note_concurrent_runs(runs: list[ImportedRun], assembly: Assembly) -> None:
    alike = defaultdict(list)
    for run in runs:
        if len(run.parts) == 1 and (part := run.parts[0]).load.clock_s:
            alike[part.load.name, *map(part.load.factors.get, (*WORKLOAD, "iodepth"))].append(part)
    for parts in (parts for parts in alike.values() if len(parts) > 1):
        parts.sort(key=lambda part: part.load.clock_s or 0)
        for first, second in pairwise(parts):
            if ran_together([first.load, second.load], LOOSE_OVERLAP):
                message = f"It ran at the same time as {second.source}, and is not added to it."
                advice = "If they loaded one system, name them in a template with {host}."
                assembly.find("note", "at-once", first.source, message, advice)
                return
