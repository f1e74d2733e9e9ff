"""How long `history` takes on a year of nightly campaigns, and then after one more night.

The files are those of the emulated sample's first night, repeated with other dates and depths. The
numbers mean nothing, and serve only for timing.
"""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from bench.timing import NVMELAB, Bench, Row, mean_row, ratio_row, timed
from nvmelab.datasets.cache import SETTLED_S
from nvmelab.execution.run.folder import encode_record
from nvmelab.model import resources
from nvmelab.model.campaign import RUN_FILE, run_folders
from nvmelab.model.campaign_reading import read_campaign, read_run

NIGHTS, POINTS, REPEATS = 365, 30, 3
_DAY_S = 86_400
_SAMPLE = resources.shipped_root() / "data/nightly-sample/night-01"


def one_more_night(bench: Bench) -> Iterator[Row]:
    folder, nights = bench.folder / "nightly", 8 if bench.small else NIGHTS
    for night in range(nights):
        write_night(folder, night)
    first, later = [], []
    for turn in range(bench.repeats(2)):
        cache = f"XDG_CACHE_HOME={bench.folder}/cache{turn}"
        history = ["env", cache, str(NVMELAB), "history", str(folder), "--format", "md"]
        time.sleep(SETTLED_S)
        first.append(timed(history, bench.folder).seconds)
        write_night(folder, nights + turn)
        again = timed(history, bench.folder)
        if f"{nights + turn + 1} nights".encode() not in again.output:
            sys.exit("nvmelab history did not see the new night.")
        later.append(again.seconds)
    yield mean_row(f"`nvmelab history` of {nights} nights of {POINTS} points", first, " s", None)
    yield ratio_row("After one more night, against that", later, first, 0.1)


def write_night(root: Path, night: int) -> None:
    """Each night has a label of its own, as a commit is."""
    folder, campaign = root / f"night-{night}", read_campaign(_SAMPLE)
    model = run_folders(_SAMPLE)[0]
    run, points = read_run(model), []
    files = [path for path in model.rglob("*") if path.is_file() and path.name != RUN_FILE]
    for depth in range(1, POINTS + 1):
        factors = run.factors | {"queue_depth": depth, "iodepth": depth, "commit": f"c{night}"}
        points.append(replace(campaign.points[0], id=f"p{night}-{depth}", factors=factors))
        for repeat in range(1, REPEATS + 1):
            place = folder / "runs" / points[-1].id / f"{repeat}-1"
            for path in files:
                _link(path, place / path.relative_to(model), folder)
            # The load's own window stays, so that it still fits the monitors' files.
            offset_s = -(night * _DAY_S + (repeat * POINTS + depth) * 10.0)
            hosts = {
                name: replace(host, clock_offset_s=offset_s) for name, host in run.hosts.items()
            }
            record = replace(run, point=points[-1].id, repeat=repeat, factors=factors, hosts=hosts)
            (place / RUN_FILE).write_bytes(encode_record(record))
    for path in _SAMPLE.glob("hosts/*/*/inventory.tsv"):
        _link(path, folder / path.relative_to(_SAMPLE), folder)
    (folder / "campaign.json").write_bytes(encode_record(replace(campaign, points=tuple(points))))


def _link(source: Path, path: Path, folder: Path) -> None:
    """Equal files are hard links, but only within a night: a new link changes a file's times."""
    copy = folder / f".{source.name}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not copy.exists():
        copy.write_bytes(source.read_bytes())
    os.link(copy, path)
