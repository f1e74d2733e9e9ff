"""Leaves out the tables that only sum up the tools' own files beside them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from statistics import fmean, median

from nvmelab.datasets.imported.inference.families import masked
from nvmelab.datasets.imported.parts import Folder, Part
from nvmelab.formats.records import Load
from nvmelab.model.columns import STANDARD, Row, results_among

_ROUNDED, _MOST_ROUNDED = 0.005, 0.02
_MIB = 2**20
# The units in which a table may give a rate whose title we do not understand.
_PER_IOPS = (1, 1e-3)
_PER_MIBPS = tuple(_MIB / unit for unit in (1, 1e3, 2**10, 1e6, 2**20, 1e9, 2**30))


def drop_summaries(folder: Folder) -> None:
    """Those in Markdown, and any whose rates are mostly those of the runs."""
    tables = defaultdict(list)
    for part in folder.parts:
        if part.typed is not None:
            tables[part.path].append(part)
    runs = [part for part in folder.parts if part.typed is None] if tables else []
    if not runs:
        return
    iops, bw_mibps = (sorted(_rates(runs, name)) for name in ("iops", "bw_mibps"))
    causes: dict[str, str] = {}
    for path, parts in tables.items():
        rows = [part.typed or {} for part in parts]
        if path in folder.in_prose:
            cause = "its tables are taken to sum up the other files"
        elif (others := _other_rows(rows, iops, bw_mibps)) is not None:
            cause = "its rates are those of the other files, so it sums them up"
            if others:
                cause += f", although {others} of its {len(rows)} rows are in none of them"
        else:
            continue
        causes |= dict.fromkeys((part.source for part in parts), cause)
    folder.drop(causes)


def _rates(parts: list[Part], result: str) -> Iterator[float]:
    """Each run's, in all and by direction, and what a script would make of like runs."""
    alike: dict[Hashable, list[float]] = defaultdict(list)
    for part in parts:
        for direction, rate in _by_direction(part.load, result).items():
            alike[masked(part.path), direction, *part.load.factors.items()].append(rate)
    for rates in alike.values():
        yield from {*rates, fmean(rates), median(rates), sum(rates)}


def _by_direction(load: Load, result: str) -> dict[str, float]:
    rates: dict[str, float] = defaultdict(float)
    for flow in load.flows:
        for direction in ("all", flow.direction):
            rates[direction] += getattr(flow, result) or 0
    return rates


def _other_rows(rows: list[Row], iops: list[float], bw_mibps: list[float]) -> int | None:
    """How many rows have no run's rate, if in one column and one unit most rows do."""
    readings = [("iops", iops, 1.0), ("bw_mibps", bw_mibps, 1.0)]
    readings += [("bw_mibps", bw_mibps, scale) for scale in (_MIB / 1e6, 1e6 / _MIB)]
    for name in results_among(name for row in rows for name in row):
        if name not in STANDARD:
            readings += [(name, iops, scale) for scale in _PER_IOPS]
            readings += [(name, bw_mibps, scale) for scale in _PER_MIBPS]
    for name, rates, scale in readings:
        given = [row for row in rows if row.get(name)]
        found = sum(_is_among(row, name, scale, rates) for row in given)
        if 2 * found > len(given) and 4 * len(given) >= len(rows):
            return len(given) - found
    return None


def _is_among(row: Row, name: str, scale: float, rates: list[float]) -> bool:
    printed = (row.get(f"{name}_high") or 0) / row[name] - 1  # As "61k" is rounded.
    slack = printed if _ROUNDED < printed < _MOST_ROUNDED else _ROUNDED
    low, high = (row[name] * (1 + way * slack) / scale for way in (-1, 1))
    at = bisect_left(rates, low)
    return at < len(rates) and rates[at] <= high
