"""What needs no guest: the planner's names for the runners' functions, and loads on a file."""

import ast
import re
import subprocess

import pytest

from nvmelab.planning.steps import survey
from nvmelab.planning.steps.forecast import forecast
from nvmelab.planning.steps.history import History
from tests.execution.running import write_plan
from tests.planning.labs import commands, lab_of, points_of
from tests.project.checkout import ROOT
from tests.runners.hosts import LIBRARY

# What no shipped plan asks for.
RARE = [
    "connect_options.dhchap_secret=mistyped",
    "fio_options.hipri=true",
    "fio_options.verify=crc32c",
    "fio_options.verify_backlog=8",
    "port_options.param_inline_data_size=0,4096",
    "turbo=true",
    "merges=true",
]
CAMPAIGNS = [
    ("quick", "local", []),
    ("intel-all", "intel-23.01", []),
    ("intel-latency", "intel-23.01", [*RARE, "tuning_optional=false"]),
    ("hitachi-all", "hitachi-2018", []),
    ("hitachi-latency", "hitachi-2018", [*RARE, "connections=1"]),
    ("qualify", "array", [*RARE, "links=1", "drive_state=purged"]),
]


def planned_names(plan, rig, assignments):
    lab = lab_of(rig)
    points = points_of(plan, lab, "repeats=1", *assignments)
    steps = [
        *(make(points, lab) for make in (survey.look_step, survey.survey_step, survey.close_step)),
        *survey.external_check_steps(points, lab),
        *forecast(points, lab, History()),
    ]
    for command in (each for step in steps for each in commands(step)):
        yield from command[: 2 if command[0] == "where_offered" else 1]


def yielded_names(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Yield(value=ast.Tuple(elts=[ast.Constant(value=str(name)), *_])):
                yield name


def test_every_function_that_the_planner_names_exists():
    listing = ["bash", "-ec", f"{LIBRARY}; compgen -A function"]
    defined = set(subprocess.run(listing, capture_output=True, text=True).stdout.split())
    planned = {name for each in CAMPAIGNS for name in planned_names(*each)}
    sources = (path.read_text() for path in (ROOT / "lib/nvmelab/planning").rglob("*.py"))
    written = {name for source in sources for name in yielded_names(source)}
    assert len(written) > 50 and len(planned) > 50
    spdk_methods = {name for name in written if name.startswith(("nvmf_", "bdev_"))}
    assert (planned | written) - spdk_methods - defined == set()


@pytest.mark.parametrize("pattern", ["randwrite", "randrw"])
def test_a_run_that_verified_no_block_fails(cli, tmp_path, pattern):
    options = {"verify": "crc32c", "verify_backlog": [1, 100_000_000], "rate_iops": 100}
    write_plan(tmp_path, {"pattern": pattern, "read_pct": 50}, fio_options=options)
    (tmp_path / "rig.toml").write_text('[target]\nname = "local"\n[scratch]\nsize_mib = 16')
    done = cli("run", "plan.toml", "--rig", "rig.toml")
    assert done.returncode == 1
    assert re.search(r"backlog=1, repeat 1: [\d,]+ IOPS", done.stderr), done.stderr
    assert re.search(r"backlog=100000000, repeat 1: failed.*read no block back", done.stderr)


def test_a_run_that_latency_target_held_below_its_depth_fails(cli, tmp_path):
    options = {"latency_target": "1s", "latency_run": 1, "latency_window": ["10ms", "60s"]}
    write_plan(tmp_path, {"queue_depth": 4}, fio_options=options)
    (tmp_path / "rig.toml").write_text('[target]\nname = "local"\n[scratch]\nsize_mib = 16')
    done = cli("run", "plan.toml", "--rig", "rig.toml")
    assert done.returncode == 1
    assert re.search(r"window=10ms, repeat 1: [\d,]+ IOPS", done.stderr), done.stderr
    assert re.search(r"window=60s, repeat 1: failed.*at depth 1, not 4", done.stderr)


def test_fitting_asks_the_host_and_leaves_out_what_the_rig_lacks(cli, tmp_path):
    write_plan(tmp_path, {"transport": ["file", "tcp"]})
    (tmp_path / "rig.toml").write_text('[target]\nname = "local"\n[scratch]\nsize_mib = 16')
    done = cli("run", "plan.toml", "--rig", "rig.toml", "--fit")
    assert done.returncode == 0, done.stderr
    assert "tcp is left out" in done.stderr


# A BMC that takes $takes_ms to answer, by a clock that only it moves. The pause is the last line.
SLOW_BMC = """read_clock() { NOW=$(<now); }; echo 100.000 >now
ipmitool() { echo "$((100 + takes_ms / 1000)).$(printf %03d $((takes_ms % 1000)))" >now
    echo '    Instantaneous power reading:     312 Watts'; }
sleep() { echo "$1"; exit; }
power_sample 0.5 yes"""


@pytest.mark.parametrize("takes_ms", [5, 80, 300, 2500])
def test_ipmi_is_busy_for_at_most_a_hundredth_of_the_time(tmp_path, takes_ms):
    script = ["bash", "-ec", f"{LIBRARY}; takes_ms={takes_ms}; {SLOW_BMC}"]
    done = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True)
    sample, pause_s = done.stdout.splitlines()
    assert sample.split("\t")[1:4] == ["ipmi", "watts", "312"]
    assert max(5, takes_ms / 10) <= float(pause_s) <= max(5, takes_ms / 10) + 1


@pytest.mark.parametrize(("seconds", "needed_mib"), [(60, 18), (21600, 112)])
def test_the_room_for_a_runs_files_has_a_ceiling(seconds, needed_mib):
    host = "getconf() { echo 76; }; free_mib_in() { echo 1; }; MISSING=0"
    script = ["bash", "-ec", f"{LIBRARY}; {host}; require_room {seconds}"]
    assert f"need {needed_mib}\n" in subprocess.run(script, capture_output=True, text=True).stderr


@pytest.mark.parametrize("cpus", [2, 76, 512])
@pytest.mark.parametrize("runtime_s", [1800, 21600])
def test_a_long_profile_takes_as_many_samples_as_fit(cpus, runtime_s):
    script = f"{LIBRARY}; getconf() {{ echo {cpus}; }}; profile_period_ns {runtime_s}"
    period_ns = int(subprocess.run(["bash", "-ec", script], capture_output=True).stdout)
    assert 200_000 <= cpus * runtime_s * 1e9 / period_ns <= 400_000


def test_sadc_may_be_stopped_at_any_point_of_a_sample(tmp_path):
    """It writes a sample in parts, and a signal can come between any two."""
    script = f"""{LIBRARY}; MONITORS=.; find_sadc; "$SADC" 1 3 whole
    for cut in $(seq 4 4 800); do
        head --bytes=-$cut whole >sa; sar_convert 2>/dev/null; cat sar.json
    done | jq '.sysstat.hosts[0].statistics | length'"""
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["1"] * 200
