"""The text that spdk_nvme_perf prints."""

import math
import re
from collections import Counter
from typing import Any

from nvmelab.formats.records import Flow, Load, Reading, remark
from nvmelab.formats.spdk.latency import add_tails
from nvmelab.formats.units import NUMBER, likely_block_kib
from nvmelab.model.columns import canonical_pattern
from nvmelab.model.errors import InputError

MARK = re.compile(r"Device Information *: +IOPS|Launching workers|Initializing NVMe Controllers")

HEADER = re.compile(r"^ *Device Information *: +IOPS(?!.*Fail/s).*", re.M)
_NUMBERS = rf": *({NUMBER}) +({NUMBER}) +({NUMBER}) +{NUMBER} +({NUMBER})"
_ROW = re.compile(rf"^(.{{1,1100}}) from core +(\d{{1,5}}){_NUMBERS}", re.M)
_TOTAL = re.compile(rf"^ *Total *{_NUMBERS}", re.M)
_SECTION = re.compile(r"Summary latency data for |Latency histogram for ")
_START = re.compile(r"^ *Initializing NVMe Controllers", re.M)
_ERROR = re.compile(
    r"errors occurred|(?:Read|Write) completed with error.{0,40}|starting I/O failed"
    r"|(?:RDMA )?connect error.{0,10}|init_ns_worker_ctx\(\) failed|\w+_io_qpair\S* failed"
)
_COMMAND = re.compile(r"perf((?: +\S+)*? +(?:-q|--io-depth)[ =]?\d.*)")
_CONTINUED = re.compile(r"\\ *\n[ \t>]*")
_TRANSPORT = re.compile(r" *(PCIE|TCP|RDMA) +\(")


def read_perf(text: str) -> Reading:
    """A load for each table of results."""
    reading = Reading([], [])
    before, *tables = HEADER.split(_CONTINUED.sub(" ", text))
    if not tables:
        cause = next(
            (line for line in text.split("\n") if re.search("(?i)error|fail|no valid", line)), ""
        )
        raise InputError(f"perf printed no results{': ' if cause else ''}{cause.strip()[:200]}")
    for table in tables:
        *earlier, preamble = _at_commands(before)
        if any(map(_START.search, earlier)):
            message = "An invocation of perf printed no results, and is left out."
            reading.findings.append(remark("warning", "damaged-file", message))
        after, *next_start = _START.split(table, maxsplit=1)
        reading.loads.append(_load(preamble, _at_commands(after)[0], reading))
        before = after + "".join(f"\nInitializing NVMe Controllers{part}" for part in next_start)
    return reading


def _at_commands(text: str) -> list[str]:
    """The text, cut before each command line, which shows whose an error is."""
    parts: list[list[str]] = [[]]
    for line in text.split("\n"):
        if "perf " in line and len(line) < 2000 and _COMMAND.search(line):
            parts.append([])
        parts[-1].append(line)
    return list(map("\n".join, parts))


def _load(before: str, after: str, reading: Reading) -> Load:
    total = _TOTAL.search(after)
    rows = _ROW.findall(after[: total.start()] if total else after)
    if not rows or not total:
        reason = "perf's table of results is cut short" if rows else "no I/O was completed"
        return Load(factors={"tool": "perf"}, status="failed", reason=reason)
    if not math.isclose(sum(float(row[2]) for row in rows), float(total[1]), abs_tol=len(rows)):
        reason = "perf's rows do not add up to its Total, so some are missing or damaged"
        return Load(factors={"tool": "perf"}, status="failed", reason=reason)
    # Total is only a check: old versions give it an unweighted mean. Their MB/s is MiB/s.
    flows = [
        Flow(iops=iops, bw_mibps=bw, lat_mean_us=mean_us or None, max_us=max_us or None)
        for iops, bw, mean_us, max_us in (map(float, row[2:]) for row in rows)
    ]
    reading.findings += add_tails(flows, _SECTION.split(after)[1:])
    for flow in flows:
        flow.runtime_s = flow.ios / flow.iops if flow.ios and flow.iops else None
    load = Load(flows=flows, factors=_factors(rows, before))
    _read_command(before, load, len(rows))
    setup = _START.split(before)[-1]
    # Standard error is not buffered, so its lines may come before all the rest.
    if error := _ERROR.search(before + after):
        load.status, load.reason = "failed", f"perf reported: {error[0]}"
    elif (idle := setup.count("Associating ") - len(rows)) > 0:
        message = f"{idle} of its pairs of core and namespace completed no I/O."
        reading.findings.append(remark("warning", "idle-device", message))
    return load


def _factors(rows: list[tuple[str, ...]], before: str) -> dict[str, Any]:
    names = {row[0].strip() for row in rows}
    per_core = Counter(row[1] for row in rows)
    kernel = all(name.startswith("/") for name in names)
    transports = {match[1].lower() for name in names if (match := _TRANSPORT.match(name))}
    if not transports and "Attached to NVMe Controller at" in before:
        transports = {"pcie"}
    return {
        "tool": "perf",
        "initiator": "kernel" if kernel else "spdk",
        "transport": transports.pop() if len(transports) == 1 else None,
        "block_kib": likely_block_kib(*(sum(float(row[n]) for row in rows) for n in (3, 2))),
        # Old versions give all namespaces of a drive one name.
        "devices": max(len(names), *per_core.values()),
        "jobs": len(per_core),
        "initiator_cores": len(per_core),
    }


def _read_command(before: str, load: Load, queues: int) -> None:
    """perf prints neither its pattern nor its depth, but a log often holds the command."""
    line = before.partition("\n")[0]
    command = _COMMAND.search(line) if len(line) < 2000 else None
    if not command:
        return

    def option(short: str, long: str, value: str) -> str:
        match = re.search(rf" (?:-{short} *|--{long}[ =])({value})\b", command[1])
        return match[1] if match else ""

    if depth := int(option("q", "io-depth", r"\d{1,6}") or 0):
        load.factors["iodepth"], load.in_flight = depth, depth * queues
    if pattern := option("w", "io-pattern", "[a-z]+"):
        mix = option("M", "rwmixread", r"\d{1,3}")
        pattern, read_pct = canonical_pattern(pattern, int(mix) if mix else None)
        load.factors |= {"pattern": pattern, "read_pct": read_pct}
