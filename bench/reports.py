"""How long reports take."""

import itertools
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.timing import NVMELAB, Bench, Command, Row, ratio_row, timed
from nvmelab.model.resources import shipped_root
from nvmelab.report.inputs import shipped_datasets

_WORKLOADS = list(itertools.product(("randread", "randwrite"), (4, 16, 64)))
_DEPTHS = (1, 2, 4, 8, 16, 32, 64, 128)


def report(bench: Bench) -> Iterator[Row]:
    datasets = shipped_datasets()[-1:] if bench.small else shipped_datasets()
    command: Command = [NVMELAB, "report", *datasets]
    forced, unchanged, plain = [], [], []
    for turn in range(bench.repeats(2)):
        forced.append(timed([*command, "--force"], bench.folder).seconds)
        unchanged += [timed(command, bench.folder).seconds for _ in range(3)]
        if turn == 0 or bench.asked_repeats:  # It takes minutes.
            plain.append(sum(_plain_papermill(dataset, bench.folder) for dataset in datasets))
    yield ratio_row("`nvmelab report --force`, against plain papermill", forced, plain, 0.12)
    yield ratio_row("`nvmelab report` with nothing changed, against that", unchanged, forced, 0.05)


def growth(bench: Bench) -> Iterator[Row]:
    drives = 2 if bench.small else 6
    few, many = bench.folder / "few.csv", bench.folder / "many.csv"
    points = _write_sweep(few, drives)
    _write_sweep(many, 10 * drives)
    rounds = [
        [timed([NVMELAB, "report", file, "--force"], bench.folder).seconds for file in (many, few)]
        for _ in range(bench.repeats(3))
    ]
    tenfold, base = zip(*rounds, strict=True)
    yield ratio_row(f"A report of {10 * points:,} points, against {points:,}", tenfold, base, 3)


def scorecard(bench: Bench) -> Iterator[Row]:
    sweep = bench.folder / "sweep.csv"
    points = _write_sweep(sweep, 2 if bench.small else 60)
    for what, dataset in (("the sample", "vm-sample"), (f"{points:,} points", sweep)):
        rounds = [
            [
                timed([NVMELAB, name, dataset], bench.folder).seconds
                for name in ("scorecard", "table")
            ]
            for _ in range(bench.repeats(6))
        ]
        ours, base = zip(*rounds, strict=True)
        yield ratio_row(f"`nvmelab scorecard` of {what}, against `table`", ours, base, 1.3)


def _plain_papermill(dataset: str, folder: Path) -> float:
    notebooks = sorted((shipped_root() / "notebooks").glob("[0-9]*.ipynb"))
    papermill = [sys.executable, "-m", "papermill", "-r", "dataset", dataset]
    return sum(
        timed([*papermill, "-r", "out", f"plain/{dataset}", notebook, "out.ipynb"], folder).seconds
        for notebook in notebooks
    )


def _write_sweep(path: Path, drives: int) -> int:
    """Made-up numbers that obey Little's law, for depth sweeps of some drives. Gives the count."""
    noise = random.Random(0)
    rows = []
    for drive, (pattern, block_kib), depth in itertools.product(range(drives), _WORKLOADS, _DEPTHS):
        lat_us = (70 + drive + depth * block_kib / 2) * noise.uniform(0.98, 1.02)
        results = f"{depth * 1e6 / lat_us:.0f},{lat_us:.2f},{2 * lat_us:.2f}"
        rows.append(f"drive{drive},{pattern},{block_kib},{depth},{results}\n")
    path.write_text("drive,pattern,block_kib,queue_depth,iops,lat_mean_us,p99_us\n" + "".join(rows))
    return len(rows)
