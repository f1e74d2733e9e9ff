"""The safe fields of the JSON that fio, sysstat and SPDK write."""

import json
import re
from collections.abc import Callable
from typing import Any

from nvmelab.execution.share.redaction.known_text import (
    CPUS,
    REDACTED,
    has_form,
    is_known_option,
    known_phrases,
)
from nvmelab.execution.share.redaction.stand_ins import StandIns
from nvmelab.formats.fio import json_report
from nvmelab.formats.fio.options import named_devices

_FIO_KEYS = re.compile(
    r"""(>=)?\d+(\.\d+)? | fio\ version | (global|job)\ options | time | timestamp(_ms)?
    | jobs | jobname | groupid | job_(start|runtime) | (first_)?error | total_err | eta | elapsed
    | read | write | trim | sync | mixed | io_k?bytes | runtime | (total|short|drop)_ios
    | (bw|iops)(_(bytes|min|max|agg|mean|dev|stddev|samples))?
    | [sc]?lat_ns | min | max | mean | stddev | N | percentile | bins | prios | prio(class|hint)?
    | (usr|sys)_cpu | ctx | majf | minf | iodepth_(level|submit|complete)
    | latency_(ns|us|ms|depth|target|percentile|window)
    | disk_util | name | (read|write)_(ios|sectors|merges|ticks) | in_queue | util""",
    re.VERBOSE | re.ASCII,
)
# The texts in fio's report and among its options that are safe in this form.
_FIO_TEXTS = {
    "fio version": r"fio-\d+(\.\d+)+(-\d+-g[0-9a-f]+)?",
    "time": r"\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4}",
    "name": r"(nvme|nullb|ram|loop)\d+(c\d+)?(n\d+)?",
    "cpus_allowed": CPUS,
    "percentile_list": r"\d\d?(\.\d+)?(:\d\d?(\.\d+)?)*",
    "write_hist_log": r"done\d+",
}
_REACTOR_KEYS = re.compile(
    "time_s|process|result|tick_rate|reactors|lcore|numa_id|busy|idle|in_interrupt|irq|sys|usr"
)

_UNKNOWN_SAR_LINE = re.compile(
    r"""^(?! (?: [][{},\ \t]++
        | "(?:usr|user|nice|sys|system|iowait|steal|irq|soft|guest|gnice|idle)":\ \d+(?:[.,]\d+)?
        | "(?:number-of-cpus|interval|utc)":\ \d+ | "cpu":\ "(?:all|\d+)"
        | "date":\ "\d{4}-\d\d-\d\d" | "time":\ "\d\d:\d\d:\d\d" | "tz":\ "(?:UTC|GMT)"
        | "(?:sysstat|hosts|statistics|timestamp|cpu-load(?:-all)?|restarts)":
    )*+ $) .*""",
    re.MULTILINE | re.VERBOSE | re.ASCII,
)
_SAR_HEADING = r'\s*"[^"]*": ("[^"]*"|[\d.]+),'  # Such as the host's name.


def safe_sar(text: str, _: StandIns) -> str:
    """Line by line, since the file can be too large to decode, and its layout is read faster."""
    return _UNKNOWN_SAR_LINE.sub(
        lambda line: "" if has_form(_SAR_HEADING, line[0]) else REDACTED, text
    )


def safe_reactors(text: str, _: StandIns) -> str:
    """A line that was cut short is left out, as its reader leaves it out."""
    lines = []
    for line in text.splitlines():
        try:
            sample = json.loads(line)
        except (ValueError, RecursionError):
            continue
        lines.append(json.dumps(_known_fields(sample, _REACTOR_KEYS, lambda *_: REDACTED)) + "\n")
    return "".join(lines)


def safe_fio_report(text: str, stand_ins: StandIns) -> str:
    """Raises ValueError if it is damaged."""

    def safe_text(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            known = filter(is_known_option, value)
            return {name: safe_text(name, str(value[name])) for name in known}
        if has_form(_FIO_TEXTS.get(key, ""), value):
            return value
        if key == "filename":  # Loading counts the files, so each keeps a stand-in.
            files = named_devices({key: value})
            return ":".join(stand_ins.numbered("device", name) for name in files)
        return stand_ins.name(value) if key == "jobname" else stand_ins.option(key, value)

    decoder = json.JSONDecoder(strict=False)
    text, parts = json_report.NOT_A_NUMBER.sub("0", text), []
    while start := json_report.START.search(text):
        report, end = decoder.raw_decode(text, start.start())
        parts.append(known_phrases("fio", text[: start.start()]))
        parts.append(json.dumps(_known_fields(report, _FIO_KEYS, safe_text), indent=1))
        text = text[end:]
    return "".join(f"{part}\n" for part in (*parts, known_phrases("fio", text)) if part)


def _known_fields(
    value: Any, keys: re.Pattern[str], safe_text: Callable[[str, Any], Any], key: str = ""
) -> Any:
    """Only the fields with one of the `keys`. `safe_text` takes each text and table of options."""
    if isinstance(value, str) or (isinstance(value, dict) and key.endswith(" options")):
        return safe_text(key, value)
    if isinstance(value, dict):
        known = filter(keys.fullmatch, value)
        return {name: _known_fields(value[name], keys, safe_text, name) for name in known}
    if isinstance(value, list):
        return [_known_fields(each, keys, safe_text, key) for each in value]
    return value
