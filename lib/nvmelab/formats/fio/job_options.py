"""The options that a user's job file may set, with the values that each may take.

The names and aliases are those of fio 3.41, which takes no abbreviations in a job file. No option
here takes a path, a command or a library, and only `rw` makes a job write or trim. No value can
hold a space, a quote or a $, so fio expands nothing and reads each line as it was checked.
"""

from nvmelab.formats.option_list import OptionList

_SIZE = r"\d{1,18}(?i:[kmgtp]i?b?|b)?"
_TIME = r"\d{1,12}(?i:us|usec|ms|msec|s|sec|m|h)?"
_DECIMAL = r"\d{1,9}(?:\.\d{1,9})?"
_PATTERNS = "(?:rand)?(?:read|write|trim|rw|trimwrite)|readwrite"


def _by_direction(one: str) -> str:
    """For reads, writes and trims, between commas. Any may be left empty."""
    return rf"(?=.*\d)(?:{one})?(?:,(?:{one})?){{0,2}}"


# The options, the form of their values, and an example for the message.
_KINDS = (
    (
        """norandommap softrandommap randrepeat bs_is_seq_rand serialize_overlap end_fsync
        fsync_on_close zero_buffers refill_buffers scramble_buffers rate_ignore_thinktime hipri
        fixedbufs registerfiles sqthread_poll nonvectored""",
        "[01]",
        "0 or 1",
    ),
    ("iodepth", r"[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-6]", "32"),
    ("numjobs", r"[1-9]\d{0,2}", "4"),
    (
        """iodepth_batch iodepth_batch_complete_min iodepth_batch_complete_max iodepth_low fsync
        fdatasync thinktime_blocks flow flow_id flow_sleep prio prioclass cmdprio cmdprio_class
        randseed""",
        r"\d{1,18}",
        "8",
    ),
    (
        "rwmixread rwmixwrite buffer_compress_percentage dedupe_percentage cmdprio_percentage",
        r"100|\d\d?",
        "70",
    ),
    ("percentage_random", _by_direction(r"100|\d\d?"), "80"),
    ("rw", rf"(?:{_PATTERNS})(?::-?{_SIZE})?", "randread, write, randrw or randtrim"),
    ("bs ba rate rate_iops", _by_direction(_SIZE), "4k, or 4k,64k for reads and writes"),
    ("bsrange", _by_direction(f"{_SIZE}[-:]{_SIZE}"), "4k-64k"),
    (
        "bssplit",
        _by_direction(rf"{_SIZE}(?:/\d{{0,3}})?(?::{_SIZE}(?:/\d{{0,3}})?)*"),
        "4k/90:64k/10",
    ),
    ("size offset offset_increment", rf"{_SIZE}|(?:100|\d\d?)%", "10g or 25%"),
    ("offset_align buffer_compress_chunk", _SIZE, "4k"),
    ("thinktime thinktime_spin thinktime_iotime rate_cycle", _TIME, "500us"),
    (
        "random_distribution",
        rf"random|(?:zipf|pareto|normal)(?::{_DECIMAL}){{0,2}}"
        rf"|zoned(?::\d{{1,3}}/\d{{1,3}})+|zoned_abs(?::\d{{1,3}}/{_SIZE})+",
        "zipf:1.2",
    ),
    ("random_generator", "tausworthe|tausworthe64|lfsr", "lfsr"),
    ("rw_sequencer", "sequential|identical", "sequential"),
    ("rate_process", "linear|poisson", "poisson"),
    ("thinktime_blocks_type", "complete|issue", "issue"),
    ("sync", "0|1|none|sync|dsync", "1"),
    ("buffer_pattern", "0x[0-9a-fA-F]{1,64}", "0xdeadbeef"),
)

ALIASES = {
    "readwrite": "rw",
    "blocksize": "bs",
    "blockalign": "ba",
    "blocksize_range": "bsrange",
    "fileoffset": "offset",
    "iodepth_batch_submit": "iodepth_batch",
    "iodepth_batch_complete": "iodepth_batch_complete_min",
    "allrandrepeat": "randrepeat",
    "ratecycle": "rate_cycle",
    "timeout": "runtime",
    "io_limit": "io_size",
    "wait_for_previous": "stonewall",
    "disable_bw": "disable_bw_measurement",
}

# How long a job runs, where, and how it is reported. These are left out, and the user is told.
SUPERSEDED = frozenset(
    """runtime ramp_time loops io_size number_ios exitall cpus_allowed cpus_allowed_policy cpumask
    numa_cpu_nodes numa_mem_policy gtod_reduce disable_lat disable_clat disable_slat
    disable_bw_measurement clat_percentiles lat_percentiles slat_percentiles percentile_list
    unified_rw_reporting log_avg_msec log_window_value log_max_value
    per_job_logs""".split()  # noqa: SIM905
)
# These change nothing in a timed run of direct I/O on a device that is there.
IDLE = frozenset(
    """description time_based thread group_reporting invalidate fadvise_hint fallocate overwrite
    disk_util""".split()  # noqa: SIM905
)
ENGINES = ("libaio", "io_uring", "psync")

_CAUSES = (
    (
        "filename directory opendir filename_format nrfiles nr_files filesize",
        "the job runs on the rig's devices, so it names none. Remove the line",
    ),
    ("exec_*", "a job file may run no command"),
    ("include*", "a job file may read no other file. Paste that file's lines in its place"),
    ("*_log *iolog* replay_* merge_blktrace*", "a job file may read or write no log"),
    ("verify* do_verify experimental_verify", "set verify = true in the plan instead"),
    ("startdelay wait_for", "sections are measured over one window. Part them with stonewall"),
    ("latency_*", "fio would choose the depth itself. Sweep the load in the plan instead"),
)

JOB_OPTIONS = OptionList(
    "a job file", _KINDS, _CAUSES, also_known=[*ALIASES, *SUPERSEDED, "ioengine", "direct"]
)
