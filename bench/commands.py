"""How long the commands take that measure nothing."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench.timing import NVMELAB, Bench, Command, Row, Timed, mean_row, ratio_row, timed
from nvmelab.datasets.cache import SETTLED_S

_BARE_LOOP = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    with open(path, "rb") as file:
        json.load(file)
"""
_FILE_BYTES = 17_000


def help_text(bench: Bench) -> Iterator[Row]:
    pair: list[Command] = [[NVMELAB, "--help"], [sys.executable, "-c", "import pandas"]]
    rounds = [
        [timed(command, bench.folder).seconds for command in pair]
        for _ in range(bench.repeats(10) + 1)
    ]
    ours, base = zip(*rounds[1:], strict=True)
    yield ratio_row("`nvmelab --help`, against importing pandas", ours, base, 0.5)


def table(bench: Bench) -> Iterator[Row]:
    count = 200 if bench.small else 10_000
    sample = _fio_output(bench.folder)
    few, many = bench.folder / "few", bench.folder / "many"
    _write_copies(sample, few, count)
    _write_copies(sample, many, 10 * count)
    os.sync()  # Or the first command would wait for these to be written.
    time.sleep(SETTLED_S)
    cache = bench.folder / "cache"

    def tabulate(folder: Path, files: int, *options: str, fresh: bool = True) -> Timed:
        if fresh:
            shutil.rmtree(cache, ignore_errors=True)
        command: Command = ["env", f"XDG_CACHE_HOME={cache}", NVMELAB, "table", folder]
        done = timed([*command, "--format", "csv", *options], bench.folder)
        if (rows := done.output.count(b"\n") - 1) != files:
            sys.exit(f"nvmelab table gave {rows} rows for {files} files.")
        return done

    first, again, other, uninferred, base = [], [], [], [], []
    for _ in range(bench.repeats(4)):
        first.append(tabulate(few, count))
        again.append(tabulate(few, count, fresh=False).seconds)
        other.append(tabulate(few, count, "--columns", "point,iops", fresh=False).seconds)
        uninferred.append(tabulate(few, count, "--names", "none").seconds)
        base.append(timed([sys.executable, "-c", _BARE_LOOP, few], bench.folder).seconds)
    seconds = [done.seconds for done in first]
    tenfold = [tabulate(many, 10 * count).seconds for _ in range(bench.repeats(1))]
    work = f"`nvmelab table` on {count:,} files of {len(sample) / 1000:.0f} kB"
    yield ratio_row(f"{work}, against `json.load`", seconds, base, 1.3)
    yield ratio_row("The same command again, from the cache", again, base, 0.5)
    yield ratio_row("With other options, from the cache", other, base, 0.5)
    yield ratio_row("The first command, against `--names none`", seconds, uninferred, 1.25)
    yield mean_row("Its peak memory", [done.peak_mb for done in first], " MB", 500)
    yield ratio_row("Ten times the files, against that", tenfold, seconds, 12)


def _fio_output(folder: Path) -> str:
    """Real json+ output, the nearest to 17 kB of several runs: more I/Os fill more bins."""
    fio = ["fio", "--name=sample", "--filename=scratch", "--size=16m", "--rw=randread"]
    fio += ["--ioengine=libaio", "--direct=1", "--iodepth=8", "--output-format=json+"]
    outputs: list[bytes] = []
    for step in range(30):
        outputs.append(timed([*fio, f"--io_size={4 * round(100 * 1.3**step)}k"], folder).output)
        if len(outputs[-1]) >= _FILE_BYTES:
            break
    return min(outputs, key=lambda output: abs(len(output) - _FILE_BYTES)).decode()


def _write_copies(sample: str, folder: Path, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        renamed = sample.replace('"sample"', json.dumps(f"job{number}"))
        (folder / f"job{number}.json").write_text(renamed)
