"""The CPU use in a window, from a campaign's sar.json that is too large to hold in memory.

Earlier releases sampled each CPU once a second however long the run was, which can give gigabytes.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from nvmelab.datasets.cpu import in_window, usage
from nvmelab.formats.sysstat.capture import Shares
from nvmelab.formats.sysstat.json_capture import read_sysstat_json
from nvmelab.model.columns import Row
from nvmelab.model.errors import InputError

LARGE_BYTES = 64 << 20
PIECE_BYTES = 4 << 20

_SAMPLE = re.compile(rb'\{\s*"timestamp"')
_CLOSING = b"]}]}}"


def is_large(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > LARGE_BYTES


def usage_in_pieces(path: Path, window: tuple[float, float]) -> Row | None:
    """As `cpu.usage` of `cpu.in_window`."""
    rows, seconds = [], []
    busy_pct, counts = Counter[str](), Counter[str]()  # Sums over the samples, by CPU.
    was_cut = False
    for piece in _pieces(path):
        if was_cut:  # Only the file's end may be.
            raise InputError("the sysstat JSON is damaged before its end")
        capture = read_sysstat_json(piece.decode(errors="replace"))
        was_cut = any(each.check == "damaged-file" for each in capture.findings)
        samples = in_window(capture, *window)
        if row := usage(samples):
            rows.append(row)
            seconds.append(sum((each.end_s or 0) - (each.start_s or 0) for each in samples))
        for sample in samples:
            busy_pct.update({cpu: shares.busy for cpu, shares in sample.each.items()})
            counts.update(sample.each.keys())
    if not rows:
        return None
    whole: Row = {"cpus": max(row["cpus"] for row in rows)}
    for kind in Shares._fields:
        cores = [row[kind] for row in rows]
        whole[kind] = None if None in cores else fmean(cores, seconds)
    whole["peak_core_pct"] = max((busy_pct[cpu] / counts[cpu] for cpu in counts), default=None)
    return whole


def _pieces(path: Path) -> Iterator[bytes]:
    """Each is a document of its own: the file's heading, and some of its samples."""
    heading, rest = None, b""
    try:
        with path.open("rb") as file:
            while more := file.read(PIECE_BYTES):
                data = rest + more
                starts = [match.start() for match in _SAMPLE.finditer(data)]
                if not starts or len(data) - starts[-1] > PIECE_BYTES:
                    raise InputError("the sysstat JSON is damaged: a long stretch has no sample")
                if heading is None:
                    heading = data[: starts[0]]
                # The last sample may be cut, and so waits for the next piece.
                samples, rest = data[starts[0] : starts[-1]], data[starts[-1] :]
                if samples:
                    yield heading + samples.rstrip(b", \t\r\n") + _CLOSING
    except OSError as error:
        raise InputError(str(error.strerror).lower()) from None
    yield (heading or b"") + rest
