"""How long a campaign of the size of Intel's study takes to open.

It has the points, runs, jobs and seconds of `intel-all` on hosts of 112 CPUs. Its files are those
of the emulated sample, widened to that size: the numbers mean nothing, and serve only for timing.
"""

import json
import os
import random
import re
import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from bench.timing import NVMELAB, Bench, Row, mean_row, ratio_row, timed
from nvmelab.datasets.cache import SETTLED_S
from nvmelab.execution.run.folder import encode_record
from nvmelab.model import resources
from nvmelab.model.campaign import Campaign, HostRecord, Run
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.plan_file import read_plan
from nvmelab.planning.spec.points import Planned, plan_points
from nvmelab.planning.spec.rig_file import read_rig

CPUS = 112
_START_S = 1_700_000_000
_BINS = 900  # About what five minutes on a real drive fill.
_SAMPLE = resources.shipped_root() / "tests/datasets/released/format-1"
_BARE_LOOP = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    with open(path, "rb") as file:
        json.load(file)
"""


def opening(bench: Bench) -> Iterator[Row]:
    folder = bench.folder / "campaign"
    points = write_campaign(folder, ["experiment=latency", "repeats=1"] if bench.small else [])
    time.sleep(SETTLED_S)
    gigabytes = sum(path.stat().st_size for path in folder.rglob("*")) / 1e9
    first, later, base = [], [], []
    for turn in range(bench.repeats(1)):
        table = ["env", f"XDG_CACHE_HOME={bench.folder}/cache{turn}", str(NVMELAB), "table"]
        loads = [timed([*table, folder, "--format", "csv"], bench.folder) for _ in range(4)]
        if {load.output for load in loads} != {loads[0].output}:
            sys.exit("nvmelab table gave another result from its cache.")
        if (rows := loads[0].output.count(b"\n") - 1) != points:
            sys.exit(f"nvmelab table gave {rows} rows for {points} points.")
        first.append(loads[0])
        later += loads[1:]
        base.append(timed([sys.executable, "-c", _BARE_LOOP, folder], bench.folder).seconds)
    work = f"`nvmelab table` on a campaign of {gigabytes:.1f} GB, against `json.load`"
    yield ratio_row(work, [load.seconds for load in first], base, 0.5)
    yield ratio_row("The same again, from the cache", [load.seconds for load in later], base, 0.03)
    yield mean_row("The peak memory of either", [max(e.peak_mb for e in first + later)], " MB", 500)


def write_campaign(folder: Path, assignments: list[str]) -> int:
    """Returns the number of its points. Equal files are hard links, and take no room."""
    lab = Lab(read_rig("intel-23.01"))
    points = plan_points(read_plan("intel-all", assignments), lab, shrink=False)[0]
    record = Campaign(
        nvmelab="bench",
        origin="emulated",
        plan="intel-all",
        rig=lab.rig,
        points=tuple(each.point for each in points),
    )
    written: dict[str, Path] = {}

    def write(name: str, text: str) -> None:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if written.setdefault(text, path) == path or written[text].stat().st_nlink > 30_000:
            path.write_text(text)
            written[text] = path
        else:
            os.link(written[text], path)

    write("campaign.json", encode_record(record).decode())
    for host in lab.rig.hosts:
        inventory = _SAMPLE / "hosts/1" / host.name / "inventory.tsv"
        write(f"hosts/1/{host.name}/inventory.tsv", inventory.read_text())
    for planned in points:
        for repeat in range(1, planned.settings.repeats + 1):
            for name, text in _run_files(planned, repeat, lab):
                write(f"runs/{planned.id}/{repeat}-1/{name}", text)
    return len(points)


def _run_files(planned: Planned, repeat: int, lab: Lab) -> Iterator[tuple[str, str]]:
    point, settings, loaders = planned.point, planned.settings, planned.topology.loaders
    window = (_START_S + settings.ramp_s, _START_S + settings.ramp_s + settings.runtime_s)
    target = HostRecord(role="target", window_s=window)
    hosts = {
        host: replace(target, role="initiator", devices=len(planned.topology.on(host)))
        for host in loaders
    } | {lab.target: target}
    run = Run(
        point=point.id,
        experiment=point.experiment,
        repeat=repeat,
        attempt=1,
        status="ok",
        invocation=1,
        factors=point.factors,
        hosts=hosts,
    )
    yield "run.json", encode_record(run).decode()
    for host in hosts:
        yield f"{host}/sar.json", _sar(settings.ramp_s + settings.runtime_s + 2)
        for name in ("stack.tsv", "counters-before.tsv", "counters-after.tsv"):
            yield f"{host}/{name}", _facts("initiator1" if host in loaders else "target", name)
    for host in loaders:
        yield f"{host}/fio.json", _fio()
        for job in range(int(point.factors["jobs"]) // len(loaders)):
            log = _log(settings.runtime_s, 2 if settings.pattern.endswith("rw") else 1)
            yield f"{host}/second_iops.{job + 1}.log", log


def _sample(host: str, name: str) -> str:
    return (_SAMPLE / "runs/connections-26cc7d23/1-1" / host / name).read_text()


@cache
def _facts(host: str, name: str) -> str:
    """For 14 drives in place of two."""
    lines = _sample(host, name).splitlines(keepends=True)
    return "".join(line.replace("\t", f"\t{copy or ''}", 1) for copy in range(7) for line in lines)


@cache
def _sar(seconds: int) -> str:
    text = _sample("target", "sar.json")
    head = text[: text.index('"statistics"')].replace('cpus": 2', f'cpus": {CPUS}')
    shares = re.findall(r'\{"cpu": "\d+"(,.*\})', text)
    choose = random.Random(0).choice
    samples = []
    for second in range(seconds):
        day, clock = time.strftime("%F %T", time.gmtime(_START_S + second)).split()
        stamp = json.dumps({"date": day, "time": clock, "tz": "UTC", "interval": 1})
        rows = ",\n".join(
            "\t" * 6 + f'{{"cpu": "{cpu}"{choose(shares)}' for cpu in ("all", *range(CPUS))
        )
        samples.append(f'{{\n"timestamp": {stamp},\n"cpu-load": [\n{rows}\n]\n}}')
    return f'{head}"statistics": [\n{",".join(samples)}\n]}}]}}}}\n'


@cache
def _fio() -> str:
    report = json.loads(_sample("initiator1", "fio.json"))
    bins = {str(round(10_000 * 1.01**number)): 1000 for number in range(_BINS)}
    report["jobs"][0]["read"]["lat_ns"]["bins"] = bins
    return json.dumps(report, indent=2, separators=(",", " : "))


@cache
def _log(seconds: int, directions: int) -> str:
    return "".join(
        f"{1000 * second}, {50_000 + second}, {direction}, 0, 0\n"
        for second in range(1, seconds + 1)
        for direction in range(directions)
    )
