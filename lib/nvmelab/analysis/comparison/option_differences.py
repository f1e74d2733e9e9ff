"""The options of fio in which two points differ, and whether those change what was asked."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from nvmelab.analysis.pairing import Pair
from nvmelab.formats.fio.job_options import ALIASES
from nvmelab.formats.fio.options import KERNEL_ENGINES, fio_number
from nvmelab.formats.units import duration_s
from nvmelab.model.dataset import Dataset
from nvmelab.model.fio_run import Options, Section
from nvmelab.model.words import first_few

_SET, _NOT_SET = "set", "not set"

# Names, seeds, logs and the form of the report.
_IDLE = re.compile(
    r"name|description|hostname|port|randseed|randrepeat|write_\w+_log|write_iolog|log_\w+"
    r"|per_job_logs|\w+_percentiles|percentile_list|group_reporting|unified_rw_reporting"
    r"|significant_figures|disk_util|new_group|stonewall|output.*|eta.*|status.interval|minimal"
)
# These change what is asked of the storage. The others choose it, tune it or time the run.
_WORKLOAD = re.compile(
    r"rw|rwmix\w+|bs|bsrange|bssplit|ba|iodepth|numjobs|direct|invalidate|pre_read|fadvise_hint"
    r"|sync|fsync|fdatasync|end_fsync|fsync_on_close|sync_file_range|write_barrier|size|filesize"
    r"|nrfiles|offset_increment|overwrite|fallocate|file_append|rw_sequencer|norandommap"
    r"|random_distribution|percentage_random|zero_buffers|refill_buffers|scramble_buffers"
    r"|buffer_\w+|dedupe_\w+|rate|rate_iops|rate_process|thinktime\w*|verify|read_iolog"
    # Where the I/O goes, and in what pieces.
    r"|offset|offset_align|zone\w+|(?:job_)?max_open_zones|softrandommap|sprandom|spr_\w+"
    r"|(?:bs|blocksize)_unaligned|bs_is_seq_rand|nr_files|openfiles|file_service_type"
    r"|fill_device|fill_fs|create_on_open|create_only|unlink_each_loop"
    # How much of it is in flight, and when.
    r"|latency_\w+|iodepth_low|serialize_overlap|thinkcycles|rate_ignore_thinktime|flow|flow_sleep"
    r"|replay_(?!redirect)\w+|merge_blktrace_\w+"
    # Which commands are sent.
    r"|do_verify|verify_only|verify_backlog\w*|trim_\w+|num_range|atomic|readfua"
    r"|writefua|(?:sg_)?write_mode|verify_mode|md_per_io_size|pi_act|pi_chk|stat_type"
)
# Where both points have the factor, matching them has dealt with the option.
FACTORS = {
    "ioengine": "engine",
    "rw": "pattern",
    "bs": "block_kib",
    "iodepth": "iodepth",
    "numjobs": "jobs",
    **dict.fromkeys(("rwmixread", "rwmixwrite"), "read_pct"),
    **dict.fromkeys(("rate", "rate_iops"), "offered_iops"),
    **dict.fromkeys(("fsync", "fdatasync"), "flush"),
}
# Any other option is off unless it is set.
_DEFAULTS = {
    **dict.fromkeys(("invalidate", "fadvise_hint", "scramble_buffers", "do_verify"), "1"),
    **dict.fromkeys(("numjobs", "nrfiles", "loops", "num_range", "replay_scale"), "1"),
    **dict.fromkeys(("trim_verify_zero", "pi_act", "thinktime_blocks"), "1"),
    **dict.fromkeys(("latency_percentile", "replay_time_scale"), "100"),
    **dict.fromkeys(("write_mode", "sg_write_mode"), "write"),
    "file_service_type": "roundrobin",
    "random_distribution": "random",
    "percentage_random": "100",
    "rate_process": "linear",
    "fallocate": "native",
    "rwmixread": "50",
}
_TIMES = ("runtime", "ramp_time", "startdelay")
_SPACING = ("jobs", "devices", "initiators")
_MOST_VALUES = 4

Values = dict[object, str]  # What each means, with how it was written.


class Difference(NamedTuple):
    option: str
    base: str
    new: str
    changes_workload: bool


class Settings:
    """The options of one point's good runs."""

    def __init__(self, sections: Collection[Section], versions: set[str]) -> None:
        self.versions = versions  # Of fio, in the whole dataset.
        self._tables = [(_plain_names(each), each.is_complete) for each in sections]
        self.engines = {each.options.get("ioengine") for each in sections}

    @cached_property
    def names(self) -> set[str]:
        return {name for table, _ in self._tables for name in table if not _IDLE.fullmatch(name)}

    def values(self, option: str) -> Values:
        """Empty unless every job shows the option, or that it was left alone."""
        values: Values = {}
        for table, is_complete in self._tables:
            text = table.get(option)
            if (text is None and not is_complete) or "$" in (text or ""):
                return {}
            meant = _DEFAULTS.get(option, "0") if text is None else text or "1"
            values[_meaning(option, meant)] = _NOT_SET if text is None else text or _SET
        return values


def settings_by_point(data: Dataset) -> dict[str, Settings]:
    good = data.runs.loc[data.runs["status"] == "ok", ["point", "source"]]
    sections: dict[str, dict[int, Section]] = defaultdict(dict)
    for point, source in good.to_numpy():
        for job in (job for run in data.fio_runs.get(source, ()) for job in run.jobs):
            sections[point].update((id(each.options), each) for each in job.sections)
    facts = data.inventory
    versions = set(facts.loc[(facts["name"] == "fio") & (facts["key"] == "version"), "value"])
    return {point: Settings(each.values(), versions) for point, each in sections.items()}


def differences(pair: Pair, base: Settings, new: Settings) -> Iterator[Difference]:
    """Those that no factor of the two points stands for."""
    past_the_cache = (base.engines | new.engines) - (KERNEL_ENGINES - {"io_uring_cmd"}) - {None}
    # A campaign spaces its sequential jobs over each device, so their offsets follow their number.
    is_respaced = pair.base.key(_SPACING) != pair.new.key(_SPACING)
    is_planned = all(point["origin"] != "imported" for point in pair)
    is_harmless = {"direct": bool(past_the_cache), "offset": is_respaced and is_planned}
    for option in sorted(base.names | new.names):
        if option in FACTORS and all(pd.notna(point[FACTORS[option]]) for point in pair):
            continue
        old, now = base.values(option), new.values(option)
        # Older versions leave a flag without a value out of their JSON.
        if base.versions != new.versions and {*old.values(), *now.values()} == {_SET, _NOT_SET}:
            continue
        if old and now and old.keys() != now.keys():
            matters = bool(_WORKLOAD.fullmatch(option)) and not is_harmless.get(option)
            yield Difference(option, _shown(old), _shown(now), matters)


def _plain_names(section: Section) -> Options:
    """With one name for each option, where fio has several."""
    options = {ALIASES.get(name, name): value for name, value in section.options.items()}
    if (buffered := options.pop("buffered", None)) is not None:
        options.setdefault("direct", "1" if buffered == "0" else "0")
    return options


def _meaning(option: str, text: str) -> object:
    """So that 1m is 60 and 1G is 1024M."""
    if text in ("none", "0%") and option not in _DEFAULTS:
        return 0.0
    number = duration_s(text) if option in _TIMES else fio_number(text, None)
    return text if number is None else number


def _shown(values: Values) -> str:
    return first_few(sorted(values.values()), _MOST_VALUES)
