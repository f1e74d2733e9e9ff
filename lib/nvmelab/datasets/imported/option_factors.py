"""Makes factors of the fio options in which otherwise like runs differ."""

from collections import defaultdict

from nvmelab.datasets.imported.grouping import ImportedRun, factor_key
from nvmelab.formats.values import stated_value

# fio's options that change a result, unlike names, seeds and logs.
_TUNING = frozenset(
    """direct buffered sync fsync fdatasync hipri sqthread_poll fixedbufs registerfiles cmd_type
    iodepth_batch iodepth_batch_submit iodepth_batch_complete iodepth_batch_complete_min
    iodepth_batch_complete_max rate rate_iops rate_process thinktime random_distribution
    percentage_random bssplit bsrange size ioscheduler zonemode zone_append cpus_allowed
    numa_cpu_nodes buffer_compress_percentage dedupe_percentage prio prioclass verify""".split()  # noqa: SIM905
)


def name_differing_options(runs: list[ImportedRun]) -> None:
    """An option becomes the factor `fio_<option>` where it tells look-alike runs apart."""
    by_tuning = defaultdict(list)
    for run in runs:
        if options := run.parts[0].load.options:
            tuning = frozenset([(name, options[name]) for name in _TUNING.intersection(options)])
            by_tuning[tuning].append(run)
    if len(by_tuning) < 2:
        return
    settings = defaultdict(set)
    for tuning, tuned in by_tuning.items():
        for run in tuned:
            settings[factor_key(run.pooled.row)].add(tuning)
    differing = {
        name
        for seen in settings.values()
        for name, _ in frozenset.union(*seen) - frozenset.intersection(*seen)
    }
    for name in sorted(differing):
        for run in runs:
            if options := run.parts[0].load.options:
                value = options.get(name, "default") or "1"
                run.pooled.row.setdefault(f"fio_{name}", stated_value(f"fio_{name}", value))
