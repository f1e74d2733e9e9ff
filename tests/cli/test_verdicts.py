"""`nvmelab check` and `nvmelab compare`, as a user runs them."""

import csv
import io
import json

import pytest

import nvmelab
from nvmelab.datasets.loading import load_sides
from nvmelab.model.errors import InputError

RIG = '[target]\nname = "local"\n[scratch]\nsize_mib = 8\n'
GATE = ("--fail-over", 5, "--metric", "iops", "--format", "json")


def test_check_exits_1_on_an_error_and_prints_findings_as_json(cli):
    done = cli("check", "intel-23.01", "--format", "json")
    findings = json.loads(done.stdout)
    assert done.returncode == 1
    assert (findings[0]["check"], findings[0]["where"]) == (
        "littles-law",
        "Table 24: connections=8",
    )
    assert any("89% of the line rate" in finding["message"] for finding in findings)
    assert len(findings) < 15


def test_check_shows_each_limit_and_exits_0_without_an_error(cli):
    done = cli("check", "optane-2018")
    assert done.returncode == 0
    assert done.stdout.count("queue depth  one I/O at a time") == 2


def test_published_numbers_are_compared_but_cannot_pass_a_gate(cli):
    call = ("compare", "optane-2018", "--factor", "initiator", "kernel", "spdk", "--metric", "iops")
    done = cli(*call, "--format", "csv")
    [row] = csv.DictReader(io.StringIO(done.stdout))
    assert done.returncode == 0
    assert (float(row["ratio"]), row["verdict"]) == (pytest.approx(2.27, abs=0.005), "")
    gated = cli(*call, "--fail-over", 5)
    assert gated.returncode == 3
    assert "printed numbers but no runs" in gated.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["intel-23.01"], 2, "Give two datasets"),
        (["hitachi-2018", "--factor", "transport", "pcie", "rdma"], 3, "has IOPS or p99"),
        (["intel-23.01", "optane-2018"], 3, "No points match"),
    ],
)
def test_what_cannot_be_compared_says_why(cli, arguments, status, message):
    done = cli("compare", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_a_doubt_follows_its_point_into_a_comparison(cli, tmp_path):
    header = "queue_depth,devices,repeat,iops,lat_mean_us\n"
    for name, latency_us in (("base", 4000), ("new", 400)):  # The new queue is a tenth full.
        runs = "".join(f"4,1,{n},{1000 + n},{latency_us}\n" for n in (1, 2, 3))
        (tmp_path / f"{name}.csv").write_text(header + runs)
    done = cli("compare", "base.csv", "new.csv")
    assert "†" in done.stdout and "doubts: queue-not-full." in done.stderr
    assert "1 for which no difference was shown" in done.stdout + done.stderr


def test_a_result_that_was_asked_for_and_not_recorded_is_said_to_be_missing(cli, tmp_path):
    (tmp_path / "mine.csv").write_text("drive,iops,p99_us\noak,1000,90\nelm,2000,\n")
    assert "p99_9_us is missing" in cli("table", "mine.csv", "--columns", "p99_9_us").stderr
    sized = cli("size", "mine.csv", "--at-most", "p99_us=100").stdout.splitlines()
    assert "yes" in sized[1] and "not known (missing: p99_us)" in sized[2]
    done = cli("compare", "mine.csv", "--factor", "drive", "oak", "elm", "--metric", "p99_us")
    assert "a result is missing: the new side has no p99_us" in done.stderr


def test_a_damaged_file_is_laid_to_neither_value_of_a_factor(tmp_path):
    (tmp_path / "mine.csv").write_text("drive,iops\noak,1000\nelm,2000\n")
    (tmp_path / "lost.txt").touch()
    needs = nvmelab.comparison(tmp_path, factor=("drive", "oak", "elm")).needs
    (damaged,) = (text for text in needs if "lost.txt" in text)
    assert damaged.startswith("1 of the dataset's files")


def test_a_table_of_runs_shows_the_range_of_percentiles_that_cannot_be_pooled(cli, tmp_path):
    for name, p99_us in (("base", 100), ("new", 200)):
        runs = "".join(f"4,{n},{1000 + n},{p99_us + n}\n" for n in (1, 2, 3))
        (tmp_path / f"{name}.csv").write_text(f"queue_depth,repeat,iops,p99_us\n{runs}")
    done = cli("compare", "base.csv", "new.csv", "--fail-over", 5)
    assert done.returncode == 1
    assert "101 to 103  201 to 203" in done.stdout


def test_a_slowdown_made_with_fios_rate_limit_is_caught(cli, tmp_path):
    (tmp_path / "rig.toml").write_text(RIG)
    # Both sides are held far below what any disk gives, so a busy machine changes little.
    for name, rate, repeats in (("monday", 200, 2), ("tuesday", 200, 2), ("slow", 40, 3)):
        plan = ["queue_depth=4", "runtime_s=1", "ramp_s=0", f"repeats={repeats}"]
        sets = [f"--set={each}" for each in (*plan, f"fio_options.rate_iops={rate}")]
        done = cli("run", "quick", "--rig", "rig.toml", "--out", name, *sets)
        assert done.returncode == 0, done.stderr

    done = cli("compare", "monday,tuesday", "slow", *GATE)
    [row] = json.loads(done.stdout)
    assert done.returncode == 1
    assert (row["n_base"], row["n_new"], row["verdict"], row["gate"]) == (4, 3, "worse", "fail")
    assert "plan fio_options.rate_iops: 200 -> 40" in done.stderr

    done = cli("compare", "slow", "monday,tuesday", *GATE)
    assert (done.returncode, json.loads(done.stdout)[0]["gate"]) == (0, "pass")
    assert cli("check", "slow").returncode == 0

    with pytest.raises(InputError, match="listed twice"):
        load_sides([f"{tmp_path}/monday,{tmp_path}/slow/../monday"])
    with pytest.raises(InputError, match="not a campaign"):
        load_sides([f"{tmp_path}/monday,intel-23.01"])
