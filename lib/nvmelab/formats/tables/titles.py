"""Which column a title such as "Avg. Latency (usec)" stands for, and in what unit."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from nvmelab.formats.values import NUMERIC, column_name
from nvmelab.model import columns
from nvmelab.model.columns import Column

ONE = Decimal(1)
SIDES = ("read_iops", "write_iops")  # Beside `iops` these are context, and else results.
_MIB = Decimal(2**20)
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}

# Each is a unit of our columns, as their declarations name it. IOPS have none.
_COUNT, _TIME, _RATE, _SIZE = "", "µs", "MiB/s", "KiB"
_MULTIPLES = {"k": 3, "thousand": 3, "thousands": 3, "m": 6, "million": 6, "millions": 6}
_TIMES = {
    word: power
    for power, words in {
        -3: "ns nsec nsecs nanoseconds",
        0: "us usec usecs microsecond microseconds",
        3: "ms msec msecs millisecond milliseconds",
        6: "s sec secs seconds",
    }.items()
    for word in words.split()
}
_BYTE_RATE = re.compile(r"([kmgt]?)(i?)(b|bytes?|bits?)(/s|/sec|ps|_s|_sec| s|)", re.IGNORECASE)
_TIME_INSIDE = re.compile(r"(.*lat(?:ency)?)_([num]s(?:ec)?)_(.+)")
_UNIT_AT_END = re.compile(
    r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\W*|(.*?)(?:[ _,]+in)?[ _,]+((?:[a-z]+[_ ]s)|[^ _,]+)",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"^(?:of|no_of|no|nr|num_of|num|number_of|n)_|_count$")
_PERCENTILE = re.compile(
    r"(?:(read|write)_)?(?:c?lat(?:ency)?_)?(?:p_?(\d+(?:_\d+)?)|(\d+(?:_\d+)?)(?:th)?)"
    r"(?:_percentile|_pctl?|_ile)?(?:_c?lat(?:ency)?)?"
)
_MEAN = r"(?:(?:avg|average|mean)_)?{}(?:_(?:avg|average|mean))?"
_IOPS = r"(?:iops|i_?o_(?:per_)?s(?:ec)?|ops_s)"
_SYNONYMS = {
    name: re.compile(words)
    for name, words in {
        "iops": _MEAN.format(rf"(?:total_|throughput_)?{_IOPS}"),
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


def scale_of(unit: str, ours: str, base: int = 0) -> Decimal | None:
    """How many of our unit the written one is. None if it is no unit of that kind."""
    word = column_name(unit)
    if ours == _TIME:
        return ONE.scaleb(_TIMES[word]) if word in _TIMES else None
    if ours == _RATE:
        return _rate_scale(unit.strip(), base)
    if ours == _SIZE:
        size = re.fullmatch(r"([km]?)i?b?|bytes", word)
        return Decimal(1024) ** (_POWERS[size[1] or ""] - 1) if size and word else None
    if ours == _COUNT and "%" in unit:
        return None
    if ours == _COUNT:
        word = re.sub(rf"{_IOPS}|cores?|cpus?", "", word).strip("_").removeprefix("in_")
        return ONE.scaleb(_MULTIPLES[word]) if word in _MULTIPLES else None if word else ONE
    return ONE if word in (column_name(ours), {"W": "watts", "%": "pct"}.get(ours)) else None


def _rate_scale(unit: str, base: int = 0) -> Decimal | None:
    """A bandwidth's unit may lack its "per second", as in "bw_kib"."""
    if not (rate := _BYTE_RATE.fullmatch(unit)):
        return None
    prefix, binary, amount, per = rate.groups()
    if amount == "b" and per == "ps" and not binary and unit.islower():
        return None  # "mbps" may be bits or bytes.
    bits = amount.lower().startswith("bit") or (amount == "b" and not binary and prefix.isupper())
    multiple = Decimal(base or (1024 if binary else 1000)) ** _POWERS[prefix.lower()]
    return multiple / _MIB / (8 if bits else 1)


def is_rate(unit: str) -> bool:
    """Whether it says bytes or bits a second, even with no title to say bandwidth."""
    return bool((rate := _BYTE_RATE.fullmatch(unit)) and rate[4])


def is_unit(text: str) -> bool:
    """Whether it is a unit of time or bandwidth, or a multiple such as "k"."""
    word = column_name(text)
    return word in _TIMES or word in _MULTIPLES or is_rate(text.strip("()[]"))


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
    if columns.percentile_column(name):
        return Title(_percentile(name.removesuffix("_us")) or name, True)
    if name in ("read", "reads") and "%" in text:
        return Title("read_pct")
    if multiple := re.fullmatch(r"(?:throughput_)?([km])_?iops", name):
        return Title("iops", True, scale_of(multiple[1], _COUNT), multiple[1])
    if is_rate(unit := text.strip(" ()[]")):
        return Title("bw_mibps", True, _rate_scale(unit), unit)
    if title := _without_unit(name):
        # A bare block size may be in bytes or in KiB.
        needs_unit = columns.column(title.name).unit in (_TIME, _RATE, _SIZE)
        return title._replace(scale=None) if needs_unit else title
    if inside := _TIME_INSIDE.fullmatch(name):  # As fio's own "clat_ns.mean".
        text = f"{inside[1]}_{inside[3]}_{inside[2]}"
    if parts := _UNIT_AT_END.fullmatch(text.strip()):
        words, unit = column_name(parts[1] or parts[3] or ""), parts[2] or parts[4] or ""
        declared = (
            each for each in user_columns.values() if words in (each.name, column_name(each.label))
        )
        if (each := next(declared, None)) and column_name(unit) == column_name(each.unit):
            return Title(each.name, True)
        if "iops" in unit.lower() and words == "throughput":
            words = "iops"
        title = _without_unit(words)
        scale = scale_of(unit, columns.column(title.name).unit) if title else None
        is_bandwidth = title and title.name == "bw_mibps" and is_rate(unit)
        if title and (scale is not None or is_bandwidth):
            return title._replace(scale=scale, unit=unit)
    labelled = (each.name for each in user_columns.values() if column_name(each.label) == name)
    if name and (declared_name := next(labelled, "")):
        return Title(declared_name, True)
    # "Max latency" and "SPDK IOPS" are results, although none of ours. An "IOPS limit" is not.
    is_limit = re.search("limit|target|rate|offered|cap|percentiles", name)
    has_rate = bool(parts and is_rate(parts[2] or ""))
    return Title(name, (has_rate or bool(_MEASURED.search(name))) and not is_limit)


def _without_unit(words: str) -> Title | None:
    words = _COUNTED.sub("", words)
    if words in (*columns.FACTORS, *columns.RESULTS):
        name = words
    else:
        synonyms = (name for name, known in _SYNONYMS.items() if known.fullmatch(words))
        name = next(synonyms, "") or _LABELS.get(words) or _percentile(words)
    if words in ("cores", "cpu_cores"):
        return Title(words)
    return Title(name, columns.column(name).role == "result") if name else None


def _percentile(words: str) -> str:
    """Our name for "p99.9", "99.9th percentile" or "p999"."""
    if not (parts := _PERCENTILE.fullmatch(words)) or words.replace("_", "").isdigit():
        return ""
    if not (column := columns.percentile_column(f"p{parts[2] or parts[3]}_us")):
        return ""
    digits = f"{column.percentile:.10g}".replace(".", "_")
    return f"{parts[1] + '_' if parts[1] else ''}p{digits}_us"
