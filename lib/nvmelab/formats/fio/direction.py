"""One direction of one job in fio's JSON: its rates, latencies and histogram."""

import msgspec
import numpy as np

from nvmelab.formats.fio.options import whole
from nvmelab.formats.records import Amount, Count, Flow, Flushes, Tail
from nvmelab.stats.histogram import Histogram, histogram

_decode_percentiles = msgspec.json.Decoder(dict[float, Amount]).decode
_EMPTY = msgspec.Raw(b"{}")
_MAX_COUNT = 10**15
_COLON_TO_COMMA = bytes.maketrans(b":", b",")


class _Latency(msgspec.Struct, gc=False):
    mean: Amount = 0.0
    max: float = 0.0  # Under sqthread_poll, clat's can be beyond any bound.
    N: Amount = 0.0
    # These are most of a file, and only one of them is decoded, for one latency.
    percentile: msgspec.Raw = _EMPTY
    bins: msgspec.Raw = _EMPTY


class Direction(msgspec.Struct, gc=False):
    iops: Amount
    bw: Amount = 0.0
    bw_bytes: Amount = 0.0
    runtime: Amount = 0.0
    total_ios: Amount = 0.0
    slat_ns: _Latency | None = None
    clat_ns: _Latency | None = None
    lat_ns: _Latency | None = None
    # In microseconds, up to version 2.21.
    slat: _Latency | None = None
    clat: _Latency | None = None
    lat: _Latency | None = None


class Sync(msgspec.Struct, gc=False):
    """A job's flushes, from version 3.5 on."""

    total_ios: Amount = 0.0  # Counts fsync alone, and in the ramp too.
    lat_ns: _Latency | None = None


def read_flushes(sync: Sync | None) -> Flushes:
    if not (sync and (lat := sync.lat_ns) and lat.mean):
        return Flushes()
    return Flushes(
        count=lat.N or None,
        mean_us=lat.mean / 1000,
        max_us=_max_us(lat, 1000),
        tail=_tail("sync", lat, 1000),
    )


def read_flow(name: str, part: Direction, host: str, total: bool) -> Flow:
    """`total` is whether the job set lat_percentiles."""
    per_us = 1000 if part.clat_ns or part.lat_ns else 1
    slat, clat, lat = part.slat_ns or part.slat, part.clat_ns or part.clat, part.lat_ns or part.lat
    runtime_s = part.runtime / 1000
    return Flow(
        direction=name,
        host=host,
        # Old versions print whole IOPS, so a slow job shows none.
        iops=part.iops or (part.total_ios / runtime_s if runtime_s > 1e-6 else 0) or None,
        bw_mibps=(part.bw_bytes / 1024 or part.bw) / 1024,
        ios=part.total_ios or None,
        runtime_s=runtime_s or None,
        lat_mean_us=lat.mean / per_us if lat and lat.mean else None,
        slat_mean_us=slat.mean / per_us if slat and slat.mean else None,
        clat_mean_us=clat.mean / per_us if clat and clat.mean else None,
        max_us=_max_us(lat, per_us) or _max_us(clat, per_us),
        # Early versions of lat_percentiles put total latency under clat.
        tail=_tail("lat", lat, per_us) or _tail("lat" if total else "clat", clat, per_us),
    )


def _max_us(latency: _Latency | None, per_us: int) -> float | None:
    return latency.max / per_us if latency and 0 < latency.max < _MAX_COUNT else None


def _tail(of: str, latency: _Latency | None, per_us: int) -> Tail | None:
    if not latency:
        return None
    if latency.bins is not _EMPTY and (bins := _bins(bytes(latency.bins), per_us)):
        return Tail(of, {}, bins)
    listed = _decode_percentiles(latency.percentile)
    printed = {pct: value / per_us for pct, value in listed.items() if value}
    return Tail(of, printed) if printed else None


def _bins(text: bytes, per_us: int) -> Histogram | None:
    if b"F" in text:
        return _indexed_bins(msgspec.json.decode(text, type=dict[str, Count]), per_us)
    if not (listed := text.translate(_COLON_TO_COMMA, b'{}" \t\r\n')):
        return None
    numbers = np.fromstring(listed, np.int64, sep=",")
    if len(numbers) % 2 or b"-" in listed or numbers[numbers.argmax()] > _MAX_COUNT:
        raise ValueError("its bins are not pairs of a latency and a count")
    return histogram(numbers[::2] / per_us, numbers[1::2].copy())


def _indexed_bins(bins: dict[str, int], per_us: int) -> Histogram | None:
    """Version 2 lists bins by index, beside FIO_IO_U_PLAT_BITS, which gives an index its value."""
    bits = min(bins.get("FIO_IO_U_PLAT_BITS", 6), 16)
    values, counts = [], []
    for key, count in bins.items():
        if count and (index := whole(key)) is not None and index >> bits < 64:
            # 2**bits bins share each doubling of latency, and a bin stands for its middle.
            doubling, step = divmod(index, 1 << bits)
            middle = (2 ** (bits + 1) + 2 * step + 1) * 2.0 ** (doubling - 2)
            values.append((index if doubling < 2 else middle) / per_us)
            counts.append(count)
    return histogram(values, counts) if counts else None
