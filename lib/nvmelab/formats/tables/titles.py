"""Which column a title such as "Avg. Latency (usec)" stands for, and in what unit."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from nvmelab.formats.tables.scales import (
    COUNT,
    IOPS_WORDS,
    ONE,
    RATE,
    SIZE,
    TIME,
    is_rate,
    scale_of,
)
from nvmelab.formats.values import NUMERIC, column_name
from nvmelab.model import columns
from nvmelab.model.columns import Column

SIDES = ("read_iops", "write_iops")  # Beside `iops` these are context, and else results.
CORES = ("cores", "cpu_cores")  # Only the cells and the caption show which cores are meant.

_TIME_INSIDE = re.compile(r"(.*lat(?:ency)?)_([num]s(?:ec)?)_(.+)")
_UNIT_IN_BRACKETS = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\W*")
_UNIT_AS_LAST_WORD = re.compile(r"(.*?)(?:[ _,]+in)?[ _,]+([a-z]+[_ ]s|[^ _,]+)", re.IGNORECASE)
_COUNTED = re.compile(r"^(?:of|no_of|no|nr|num_of|num|number_of|n)_|_count$")
# A bare "sync" is not among these, since it also stands against "async".
_FLUSH = re.compile(r"(?:^|_)(?:fsync|fdatasync|flush)(?=_|$)")
_PERCENTILE = re.compile(
    r"(?:(read|write)_)?(?:c?lat(?:ency)?_)?(?:p_?(\d+(?:_\d+)?)|(\d+(?:_\d+)?)(?:th)?)"
    r"(?:_percentile|_pctl?|_ile)?(?:_c?lat(?:ency)?)?"
)
_MEAN = r"(?:(?:avg|average|mean)_)?{}(?:_(?:avg|average|mean))?"
_SYNONYMS = {
    name: re.compile(words)
    for name, words in {
        "iops": _MEAN.format(rf"(?:total_|throughput_)?{IOPS_WORDS}"),
        "bw_mibps": _MEAN.format("(?:total_)?(?:bw|bandwidth|throughput|speed)"),
        "lat_mean_us": _MEAN.format("(?:total_)?(?:lat|latency|response_time)"),
        "clat_mean_us": _MEAN.format("(?:clat|completion_latency)"),
        "slat_mean_us": _MEAN.format("(?:slat|submission_latency)"),
        "read_lat_mean_us": _MEAN.format("read_" + _MEAN.format("lat(?:ency)?")),
        "write_lat_mean_us": _MEAN.format("write_" + _MEAN.format("lat(?:ency)?")),
        "p50_us": "median(?:_lat|_latency)?",
        "busy_cores": "(?:cpu_)?cores_(?:used|busy|utili[sz]ed)|busy_cpus",
        "iops_per_core": "iops_core",
        "watts": "power",
        "block_kib": "bs|blocksize|block|io_size|i_o_size|transfer_size|request_size",
        "queue_depth": "qd|depth|queuedepth|qdepth",
        "iodepth": "io_depth|i_o_depth",
        "jobs": "numjobs",
        "devices": "drives|ssds|disks",
        "engine": "ioengine|io_engine|i_o_engine",
        "pattern": "rw|workload|access_pattern|io_pattern|i_o_pattern",
        "read_pct": "rwmixread|read_mix|read_percent(?:age)?",
        "repeat": "(?:run|rep|repeat|repetition|trial|iter|iteration)(?:_no|_nr|_num|_number)?",
        "target_cores": "target_cpu_cores|target_cpus",
        "initiator_cores": "initiator_cpu_cores|initiator_cpus|fio_cores|io_tool_cores",
    }.items()
}
_LABELS = {
    column_name(each.label): name
    for name, each in columns.STANDARD.items()
    if each.label and each.role in ("factor", "result")
}
_LIMIT = re.compile("limit|target|rate|offered|cap|percentiles")
_MEASURED = re.compile(r"(?:^|_)(?:k?iops|bw|bandwidth|throughput|c?lat|latency)(?:_|$)")
# Columns of the user's own that hold numbers, and yet were never measured.
_SETTING = re.compile(
    r"(?:(?:num|nr|n)_?)?(?:threads?|clients?|workers?|procs|cpus|(?:cpu_)?cores|nodes|(?:file_)?size)"
    r"|(?:.*_)?(?:version|kernel|firmware|fw|commit|build|serial|seed|id|date)"
)


class Title(NamedTuple):
    name: str
    is_result: bool = False
    # What a bare number must be multiplied by. None if it needs a unit of its own.
    scale: Decimal | None = ONE
    unit: str = ""  # As it was written.
    base: int = 0  # 1000 or 1024, where the numbers show that a cell's "MB/s" or "MiB/s" is not so.
    is_context: bool = False


LEFT_OUT = Title("")


def is_ours(title: Title) -> bool:
    """Whether it is one of our own results."""
    return columns.column(title.name).role == "result"


def is_setting(name: str) -> bool:
    """Whether the name alone shows that the column was not measured."""
    known = columns.STANDARD.get(name) or columns.OCCASIONAL.get(name)
    return known.role != "result" if known else bool(_SETTING.fullmatch(name))


def names_a_factor(title: Title) -> bool:
    """Where a system's name may stand too, "Kernel" is a system and no version."""
    return is_setting(title.name) and title.name != "kernel"


def read_title(text: str, user_columns: Mapping[str, Column]) -> Title:
    name = column_name(text)
    if name in columns.STANDARD or name in NUMERIC | columns.TEXT or name in user_columns:
        is_result = columns.column(name, user_columns).role == "result"
        return Title(name, is_result or name in SIDES)
    words, unit = _split_unit(text)
    title = (
        _declared(name, words, unit, user_columns) or _whole_title(text) or _in_unit(words, unit)
    )
    if title:
        return title
    if columns.percentile_column(name):
        return Title(name, True)
    # "Max latency" and "SPDK IOPS" are results, although none of ours. An "IOPS limit" is not.
    is_measured = bool(_MEASURED.search(name)) or (is_rate(unit) and text.rstrip()[-1] in ")]")
    return Title(name, is_measured and not _LIMIT.search(name))


def _split_unit(text: str) -> tuple[str, str]:
    """Its words as a column's name, and what may be its unit."""
    if inside := _TIME_INSIDE.fullmatch(column_name(text)):  # As fio's own "clat_ns.mean".
        return f"{inside[1]}_{inside[3]}", inside[2]
    parts = _UNIT_IN_BRACKETS.fullmatch(text.strip()) or _UNIT_AS_LAST_WORD.fullmatch(text.strip())
    return (column_name(parts[1]), parts[2]) if parts else ("", "")


def _whole_title(text: str) -> Title | None:
    """One of our columns, if the text has no unit or is nothing else."""
    name = column_name(text)
    if name in ("read", "reads") and "%" in text:
        return Title("read_pct")
    if multiple := re.fullmatch(r"(?:throughput_)?([km])_?iops", name):
        return Title("iops", True, scale_of(multiple[1], COUNT), multiple[1])
    if is_rate(unit := text.strip(" ()[]")):
        return Title("bw_mibps", True, scale_of(unit, RATE), unit)
    title = _without_unit(name)
    if title and columns.column(title.name).unit in (TIME, RATE, SIZE):
        return title._replace(scale=None)
    return title


def _declared(name: str, words: str, unit: str, user_columns: Mapping[str, Column]) -> Title | None:
    """A column of dataset.toml, by its label alone or by its name or label with its unit."""
    for each in user_columns.values():
        label = column_name(each.label)
        has_its_unit = column_name(unit) == column_name(each.unit)
        if (name and name == label) or (words and words in (each.name, label) and has_its_unit):
            return Title(each.name, each.role == "result")
    return None


def _in_unit(words: str, unit: str) -> Title | None:
    if words == "throughput" and "iops" in unit.lower():
        words = "iops"
    if not (title := _without_unit(words)):
        return None
    scale = scale_of(unit, columns.column(title.name).unit)
    # "mbps" leaves the scale open, but still says bandwidth.
    if scale is not None or (title.name == "bw_mibps" and is_rate(unit)):
        return title._replace(scale=scale, unit=unit)
    return None


def _without_unit(words: str) -> Title | None:
    if name := _of_flush(words):
        return Title(name, True)
    words = _COUNTED.sub("", words)
    if words in CORES:
        return Title(words)
    name = words if words in (*columns.FACTORS, *columns.RESULTS) else _synonym(words)
    return Title(name, columns.column(name).role == "result") if name else None


def _synonym(words: str) -> str:
    names = (name for name, synonyms in _SYNONYMS.items() if synonyms.fullmatch(words))
    return next(names, "") or _LABELS.get(words) or _percentile(words)


def _of_flush(words: str) -> str:
    """Our name for a latency that has a word for the flush in it, as "fsync p99" has."""
    rest, count = _FLUSH.subn("", words)
    if not count:
        return ""
    rest = re.sub(r"duration|time", "latency", rest.strip("_"))
    name = _synonym(rest) or _synonym(f"{rest}_latency")  # As in "fsync mean".
    if name == "lat_mean_us":
        return "flush_mean_us"
    return f"flush_{name}" if re.fullmatch(r"p[\d_]+us", name) else ""


def _percentile(words: str) -> str:
    """Our name for "p99.9", "99.9th percentile" or "p999"."""
    if not (parts := _PERCENTILE.fullmatch(words)) or words.replace("_", "").isdigit():
        return ""
    if not (column := columns.percentile_column(f"p{parts[2] or parts[3]}_us")):
        return ""
    digits = f"{column.percentile:.10g}".replace(".", "_")
    return f"{parts[1] + '_' if parts[1] else ''}p{digits}_us"
