"""The offered load of real fio's reports."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import nvmelab

# Each with the total that it offers.
CASES = {
    "jobs": ("--name=a --rate_iops=100 --numjobs=3", 300),
    "both-directions": ("--name=a --rw=randrw --rwmixread=70 --rate_iops=100 --numjobs=2", 400),
    "each-direction": ("--name=a --rw=randrw --rwmixread=70 --rate_iops=140,60", 200),
    "writes-only": ("--name=a --rw=write --rate_iops=,150", 150),
    "suffix": ("--name=a --rate_iops=1k", 1024),
    "bytes": ("--name=a --bs=8k --rate=2m", 256),
    "sections": ("--name=a --rate_iops=100 --name=b --rate_iops=250", 350),
    "group": ("--group_reporting --rate_iops=100 --name=a --name=b", 200),
    "poisson": ("--name=a --rate_iops=200 --rate_process=poisson", 200),
    "hidden-rates": ("--group_reporting --name=a --rate_iops=300 --name=b --rate_iops=100", None),
    "hidden-override": ("--group_reporting --rate_iops=99 --name=a --name=b --rate_iops=900", None),
    "one-unlimited": ("--name=a --rate_iops=100 --name=b --thinktime=1ms", None),
    "reads-unlimited": ("--name=a --rw=randrw --rate_iops=,100 --number_ios=5000", None),
    "several-sizes": ("--name=a --bssplit=4k/50:64k/50 --rate_iops=1000", None),
    "too-much": ("--name=a --rate_iops=900000000", 900_000_000),
}


def fio(folder, name, options):
    command = "fio --ioengine=null --size=1g --filename=null --time_based --runtime=1 --thread"
    output = ["--output-format=json+", f"--output={name}.json"]
    subprocess.run([*command.split(), *output, *options.split()], cwd=folder, check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rates")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: fio(folder, name, CASES[name][0]), CASES))
    return folder


@pytest.mark.parametrize("name", CASES)
def test_the_total_is_over_jobs_and_directions_or_is_unknown(folder, name):
    (point,) = nvmelab.load(folder / f"{name}.json").points.to_dict("records")
    if (offered := CASES[name][1]) is None:
        assert pd.isna(point["offered_iops"]) and pd.isna(point["fell_behind"])
    else:
        assert (point["offered_iops"], point["offered_by"]) == (offered, "fio options")


def test_a_rate_that_was_missed_is_marked_and_hidden_stalls_are_noted(folder):
    data = nvmelab.load(folder / "too-much.json")
    assert data.points["fell_behind"].tolist() == ["true"]
    assert {"fell-behind", "stalls-hidden"} <= set(nvmelab.check(data)["check"])


@pytest.mark.parametrize(("names", "factor"), [("none", "fio_rate_iops"), ("{load}.json", "load")])
def test_files_at_several_rates_make_one_curve_and_keep_their_factor(tmp_path, names, factor):
    with ThreadPoolExecutor() as pool:
        for name, rate in (("light", 100), ("heavy", 400)):
            pool.submit(fio, tmp_path, name, f"--name=a --iodepth=8 --rate_iops={rate}")
    data = nvmelab.load(tmp_path, names=names)
    curves = nvmelab.load_curves(data.points)
    assert curves["offered_iops"].tolist() == [100, 400] and curves["curve"].nunique() == 1
    assert curves[factor].nunique() == 2
    assert "queue-not-full" not in set(nvmelab.check(data)["check"])


def test_a_typed_table_is_judged_by_its_offered_column(tmp_path):
    (tmp_path / "t.csv").write_text("Offered IOPS,IOPS\n200,199\n900,217\n")
    assert nvmelab.load(tmp_path).points["fell_behind"].tolist() == ["false", "true"]
