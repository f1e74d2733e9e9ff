"""Settles units and the decimal mark by what was counted, as bandwidth is IOPS × block size."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from nvmelab.formats.records import remark
from nvmelab.formats.tables.cells import read_decimal, readings, split_amount
from nvmelab.formats.tables.scales import ONE, RATE, scale_of
from nvmelab.formats.tables.table import Line, Table
from nvmelab.formats.tables.titles import Title
from nvmelab.formats.tables.workloads import read_workload
from nvmelab.formats.values import column_name
from nvmelab.model import columns
from nvmelab.model.errors import InputError
from nvmelab.model.finding import Finding
from nvmelab.stats.intervals import Interval, rounding_interval

_BLOCK_UNITS = {"bytes": ONE / 1024, "KiB": ONE, "MiB": ONE * 1024}
_ANY_RATE = ("MiB/s", "KiB/s", "GiB/s", "B/s", "MB/s", "kB/s", "GB/s")
_USUAL_BLOCKS_KIB = [2.0**power for power in range(-1, 15)]
_SLACK = 1.005  # Well below the 2.4% between kB and KiB.
_SAMPLE_ROWS = 200


class _Units(NamedTuple):
    """One way to read a table's titles."""

    block: Title | None
    bandwidth: Title


def _gives_bandwidth(table: Table, mark: str) -> bool:
    return bool(_best_units(table, mark))


def _fills_queue(table: Table, mark: str) -> bool:
    """Whether IOPS × mean latency is within a factor of two of the depth, in most rows."""
    fits = []
    for row in table.rows[:_SAMPLE_ROWS]:
        iops, latency_us, queue_depth, iodepth, jobs = (
            _value(table, row, name, mark)
            for name in ("iops", "lat_mean_us", "queue_depth", "iodepth", "jobs")
        )
        if iops and latency_us and (depth := queue_depth or iodepth):
            # People give the depth of one job as often as that of all.
            fits.append(depth / 2 <= iops * latency_us / 1e6 <= 2 * depth * (jobs or 1))
    return 2 * sum(fits) > len(fits)


# Whether each holds in a table, if its numbers are read with a certain decimal mark.
LAWS = {"IOPS × block size": _gives_bandwidth, "IOPS × latency": _fills_queue}


def settle_units(table: Table, mark: str) -> Iterator[Finding]:
    """Gives a unit to a bare block size, and to a bandwidth whose own is missing or wrong."""
    block, bandwidth = table.place_of("block_kib"), table.place_of("bw_mibps")
    fitting = _best_units(table, mark)
    if block is not None and table.titles[block].scale is None:
        counted = {units.block for units in fitting if units.block}
        title = counted.pop() if len(counted) == 1 else _usual_block_unit(table, block)
        table.titles[block] = title
        fitting = [units for units in fitting if units.block == title]
    if bandwidth is not None and fitting and fitting[0].bandwidth != table.titles[bandwidth]:
        title = table.titles[bandwidth] = fitting[0].bandwidth
        unit = title.unit or f"multiples of {title.base}"
        message = f"'{table.texts[bandwidth]}' is in {unit}, as IOPS × block size shows."
        yield remark("note", "column-name", message)


def _usual_block_unit(table: Table, place: int) -> Title:
    """With nothing counted, multiples of 512 are bytes, and other numbers KiB."""
    bare = [cell for cell in table.values(place) if not split_amount(cell).unit]
    sizes = {max(each) for each in map(readings, bare) if any(each)}
    if not sizes or any(size != int(size) or int(size) % 512 for size in sizes):
        return Title("block_kib", unit="KiB")
    if max(sizes) < 4096:
        raise InputError(
            f"'{table.texts[place]}' of {bare[0]} may be bytes or KiB, and no bandwidth settles "
            "it; put the unit into the title"
        )
    return Title("block_kib", scale=_BLOCK_UNITS["bytes"], unit="bytes")


def _best_units(table: Table, mark: str) -> list[_Units]:
    """Those that fit the most rows, and over half of them. The nearest to the title is first."""
    iops, bandwidth = table.place_of("iops"), table.place_of("bw_mibps")
    if iops is None or bandwidth is None or table.is_export or not table.rows:
        return []
    rows = [
        row
        for row in table.rows[:_SAMPLE_ROWS]
        if any(readings(row.cells[iops])) and any(readings(row.cells[bandwidth]))
    ]
    scores = {
        units: sum(_fits(table, row, units, mark) for row in rows)
        for units in map(_Units._make, product(_blocks(table), _bandwidths(table, bandwidth)))
    }
    best = max(scores.values(), default=0)
    return [units for units, score in scores.items() if score == best > len(rows) / 2]


def _blocks(table: Table) -> list[Title | None]:
    if (place := table.place_of("block_kib")) is None:
        return [None]
    if table.titles[place].scale is not None:
        return [table.titles[place]]
    return [Title("block_kib", scale=scale, unit=unit) for unit, scale in _BLOCK_UNITS.items()]


def _bandwidths(table: Table, place: int) -> list[Title]:
    """The ways to read the column, with the one that was written first."""
    title = table.titles[place]
    if column_name(table.texts[place]) == title.name:
        return [title]
    if table.has_units_in_cells(place):
        return [title, title._replace(base=1024, unit=""), title._replace(base=1000, unit="")]
    has_block = table.place_of("block_kib") is not None or _stated_block(table, table.rows[0])
    prefix = title.unit[:1].upper()
    in_bytes = [f"{prefix}B/s", f"{prefix}iB/s"] if prefix in ("K", "M", "G") else []
    if has_block and not title.unit:
        units = list(_ANY_RATE)
    elif has_block and in_bytes:
        units = [*in_bytes, f"{prefix}bit/s"]
    elif title.scale in {scale_of(unit, RATE) for unit in in_bytes}:
        units = in_bytes
    else:
        units = []  # Prefixes, and bits and bytes, differ by powers of two, as block sizes do.
    others = [title._replace(scale=scale_of(unit, RATE), unit=unit) for unit in units]
    return others if title.scale is None else [title, *others]


def _stated_block(table: Table, row: Line) -> float | None:
    return (table.stated | read_workload(table.cell(row, "pattern"))).get("block_kib")


def _fits(table: Table, row: Line, units: _Units, mark: str) -> bool:
    """Whether the row's bandwidth is its IOPS × its block size, or else × a usual one."""
    iops_title = next(title for title in table.titles if title.name == "iops")
    iops = _printed(table.cell(row, "iops"), iops_title, mark)
    bandwidth = _printed(table.cell(row, "bw_mibps"), units.bandwidth, mark)
    if not iops or not bandwidth:
        return False
    if units.block and (block := _printed(table.cell(row, "block_kib"), units.block, mark)):
        sizes = [block.value]
    else:
        sizes = [stated] if (stated := _stated_block(table, row)) else _USUAL_BLOCKS_KIB
    least = 1024 * bandwidth.low / iops.high / _SLACK
    most = 1024 * bandwidth.high / iops.low * _SLACK
    return any(least <= size <= most for size in sizes)


def _value(table: Table, row: Line, name: str, mark: str) -> float | None:
    """From the row's cell, or else from what stands above the table."""
    if (place := table.place_of(name)) is None:
        return table.stated.get(name)
    printed = _printed(row.cells[place], table.titles[place], mark)
    return printed.value if printed else None


def _printed(cell: str, title: Title, mark: str) -> Interval | None:
    """All that would be printed as this cell, in our unit. None unless it is above zero."""
    amount, ours = split_amount(cell), columns.column(title.name).unit
    number = read_decimal(amount.digits, mark)
    scale = scale_of(amount.unit, ours, title.base) if amount.unit else title.scale
    if not number or not scale:
        return None
    return Interval(*(each * float(scale) for each in rounding_interval(number)))
