"""The lines of fio's normal output that give one job's rates, latencies and counts."""

import math
import re

from nvmelab.formats.fio.flushes import add_flushes
from nvmelab.formats.fio.jobs import without_summary
from nvmelab.formats.records import Flow, Flushes, Job, Tail
from nvmelab.formats.units import NUMBER, size_bytes
from nvmelab.model.errors import InputError
from nvmelab.model.flushes import CALLS

AMOUNT = rf"{NUMBER} ?[kKMGTP]?i?B?"
_NEW_RATE = re.compile(
    rf"\s*([\w ]+?) *: *IOPS=({AMOUNT}) *, *BW=({AMOUNT})(.*?)/(\d{{1,15}})msec\)"
)
_OLD_RATE = re.compile(
    rf"\s*(\w+) ?: io=[^,]+, bw=({AMOUNT})(/s), iops= ?({AMOUNT}) ?, runt= *(\d{{1,15}}) ?msec"
)
_LATENCY = re.compile(
    rf"\s*(slat|clat|lat|sync) \(([num])sec\): min=.*?(?:max= *({AMOUNT}) *, *)?avg= *({NUMBER})"
)
_PERCENTILES = re.compile(r"\s*(\S.*?) percentiles \(([num])sec\)")
_PERCENTILE = re.compile(rf"({NUMBER})th=\[ *({NUMBER})\]")
_ISSUED = re.compile(r"\s*issued.*?total=(\S+)(?: +short=(\S+))?")
_SWITCHES = re.compile(r"\s*cpu +:.* ctx=(\d{1,18})")
_ROUND = re.compile(r"(\d+)\.(0+)\D*")
_OTHER_AMOUNTS = re.compile(rf"\(({AMOUNT})/s\)\(({AMOUNT})$")
_US = {"n": 1e-3, "u": 1.0, "m": 1e3}
_ISSUED_ORDER = ("read", "write", "trim")


def read_results(job: Job, lines: list[str], may_lose_carry: bool) -> None:
    flows: list[Flow] = []
    block_bytes = size_bytes(job.options.get("bs", ""))
    flushes, flush_counts = Flushes(), {}
    flow, tail, per_unit = None, None, 1.0
    for line in lines:
        if rate := _rate(line):
            if any(each.direction == rate.direction for each in flows):
                break  # It is quoted from another run, whose heading is missing.
            flows.append(flow := rate)
            if may_lose_carry and (printed := _NEW_RATE.match(line)):
                _restore_carry(flow, printed, block_bytes)
        elif issued := _ISSUED.match(line):
            total, short = (
                [int(count) for count in re.findall(r"\d{1,18}", text)]
                for text in issued.groups("")
            )
            _use_counts(flows, total)
            flush_counts = _flush_counts(total, short, is_timed=bool(flushes.mean_us))
        elif switches := _SWITCHES.match(line):
            job.context_switches = int(switches[1])
        elif "fsync/fdatasync" in line:
            flow = None
        elif heading := _PERCENTILES.match(line):
            tail, per_unit = Tail(heading[1], {}), _US[heading[2]]
            if flow and tail.of in ("clat", "lat"):
                flow.tail = tail
            elif tail.of == "sync":
                flushes.tail = tail
        elif tail and "th=[" in line:
            percentiles = _PERCENTILE.findall(line)
            tail.printed_us |= {
                float(pct): float(value) * per_unit for pct, value in percentiles if float(value)
            }
        elif "stdev" in line and (latency := _LATENCY.match(line)):
            kind, unit, longest, mean = latency.groups("")
            mean_us = float(mean) * _US[unit] or None
            max_us = (size_bytes(longest, 1000) or 0) * _US[unit] or None
            if kind == "sync":
                flushes.mean_us, flushes.max_us = mean_us, max_us
            elif flow:
                setattr(flow, f"{kind}_mean_us", mean_us)
                if kind != "slat":  # The total latency comes last.
                    flow.max_us = max_us
    job.flows = without_summary(flows)
    add_flushes(job, flushes, flush_counts)


def _flush_counts(total: list[int], short: list[int], *, is_timed: bool) -> dict[str, int]:
    """fio counts the kinds of flush after the trims, past the end of `total` into `short`."""
    if not is_timed:  # Then only short reads in a job that read nothing are sure to be flushes.
        short = [] if not total or total[0] else short[:1]
    return dict(zip(CALLS, [*total, *short][len(_ISSUED_ORDER) :], strict=False))


def _rate(line: str) -> Flow | None:
    if match := _NEW_RATE.match(line):
        direction, iops, bw, rest, runtime_ms = match.groups()
        base = 1024 if "i" in bw else 1000
    elif match := _OLD_RATE.match(line):
        direction, bw, rest, iops, runtime_ms = match.groups()
        base = 1024  # Its KB is a KiB.
    elif (
        ("IOPS=" in line and "msec)" in line)
        or ": IOPS=" in line
        or (": io=" in line and "runt=" in line)
    ):
        raise InputError(f"a rate cannot be read in '{line.strip()[:100]}'")
    else:
        return None
    bits = 8 if rest.startswith("bit") else 1
    return Flow(
        direction=direction.strip(),
        iops=size_bytes(iops, 1000) or None,
        bw_mibps=(size_bytes(bw, base) or 0) / bits / 2**20 or None,
        runtime_s=int(runtime_ms) / 1000 or None,
    )


def _restore_carry(flow: Flow, printed: re.Match[str], block_bytes: float | None) -> None:
    """The line's other figures show whether a rate that ends in .0 has lost its carry."""
    _, iops, bw, rest, _ = printed.groups()
    if flow.bw_mibps and flow.runtime_s and (others := _OTHER_AMOUNTS.search(rest)):
        rate, amount = (
            size_bytes(text, 1024 if "i" in text else 1000) or 0 for text in others.groups()
        )
        flow.bw_mibps = _carried(flow.bw_mibps, bw, max(rate, amount / flow.runtime_s) / 2**20)
    if flow.iops and flow.bw_mibps and (size := block_bytes or _block_near(flow)):
        flow.iops = _carried(flow.iops, iops, flow.bw_mibps * 2**20 / size)


def _block_near(flow: Flow) -> float | None:
    """An excerpt names no block size, but a power of two is far likelier than 4.3 KiB."""
    size = (flow.bw_mibps or 0) * 2**20 / (flow.iops or 1)
    return 2.0 ** round(math.log2(size)) if size >= 1 else None


def _carried(value: float, text: str, estimate: float) -> float:
    if not (digits := _ROUND.fullmatch(text)) or not int(digits[1]):
        return value
    # The middle of what would have been printed in this way.
    carried = value * (1 + (1 - 0.25 / 10 ** len(digits[2])) / int(digits[1]))
    is_nearer = abs(estimate - carried) < min(abs(estimate - value), 0.01 * carried)
    return carried if is_nearer else value


def _use_counts(flows: list[Flow], counts: list[int]) -> None:
    """Printed IOPS have three digits, and the count of I/Os has all of them."""
    issued = dict(zip(_ISSUED_ORDER, counts, strict=False))
    for flow in flows:
        count = sum(issued.values()) if flow.direction == "mixed" else issued.get(flow.direction)
        if count and flow.runtime_s:
            iops = count / flow.runtime_s
            # Some old versions count the ramp too.
            if abs(iops - (flow.iops or 0)) <= 1 + 0.01 * iops:
                flow.iops, flow.ios = iops, count
