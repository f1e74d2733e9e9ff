"""The planner on hosts of up to 512 CPUs."""

import pytest
from msgspec.structs import replace

from nvmelab.formats.files import MAX_FILE_BYTES
from nvmelab.model.errors import InputError
from nvmelab.planning.steps.estimate import Estimates
from tests.planning.labs import commands, lab_of, one_experiment, points_of, steps_of


def lab_with(cores, threads=512, rig="intel-23.01"):
    lab = lab_of(rig)
    target, *initiators = (replace(host, cores=cores) for host in lab.rig.hosts)
    lab.rig = replace(lab.rig, target=target, initiators=tuple(initiators))
    lab.learn({host.name: {"cpu//threads": str(threads)} for host in lab.rig.hosts})
    return lab


def planned(tmp_path, lab, keys, name):
    plan = one_experiment(tmp_path, f'transport = "tcp"\nrepeats = 1\n{keys}')
    return [each for step in steps_of(plan, lab) for each in commands(step, name)]


@pytest.mark.parametrize(
    ("cores", "target", "perf"),
    [
        ("126-127", "--cpumask=[126,127]", "--core-mask=[126,127]"),
        ("5,128", "--lcores=126@5,127@128", "--core-mask=--lcores=126@5,127@128"),
        ("300,200", "--lcores=126@200,127@300", "--core-mask=--lcores=126@200,127@300"),
    ],
)
def test_spdk_reaches_cpus_from_128_up_through_a_map(tmp_path, cores, target, perf):
    keys = 'target = "spdk"\ntarget_cores = 2\ninitiator = "spdk"\ntool = "perf"\ndevices = 2'
    assert target in planned(tmp_path, lab_with(cores), keys, "spdk_target_up")[0]
    assert perf in planned(tmp_path, lab_with(cores), keys, "perf_run")[0]


def test_the_processes_of_a_target_share_no_lcore_and_so_no_lock(tmp_path):
    keys = 'target = "spdk"\nlayout = "process-per-device"\ndevices = 3'
    ups = planned(tmp_path, lab_with("127-129"), keys, "spdk_target_up")
    assert [up[3] for up in ups] == ["--lcores=125@127", "--lcores=126@128", "--lcores=127@129"]


@pytest.mark.parametrize("engine", ["spdk", "spdk_bdev"])
def test_fio_pins_the_jobs_of_the_plugins_itself(tmp_path, engine):
    keys = f'initiator = "spdk"\nengine = "{engine}"\ndevices = 1'
    ((_, _, job_file),) = planned(tmp_path, lab_with("200"), keys, "write_file")
    assert "cpus_allowed=200" in job_file


@pytest.mark.parametrize("threads", [2, 76, 512])
@pytest.mark.parametrize(
    "plan", [["drive"], ["intel-latency"], ["intel-latency", "runtime_s=604800"]], ids=str
)
def test_no_sar_file_comes_near_the_limit(plan, threads):
    lab = lab_with("0-1", threads)
    points = {each.id: each.settings for each in points_of(plan[0], lab, *plan[1:])}
    for step in steps_of(plan[0], lab, "repeats=1", *plan[1:]):
        for _, period_s in commands(step, "sar_start"):
            point, period = points[step.run.point], int(period_s)
            samples = (point.ramp_s + point.runtime_s) / period
            assert samples * (threads + 1) * 165 < MAX_FILE_BYTES / 4
            assert period == 1 or (point.runtime_s > 3600 and samples > 300)


def test_a_week_of_many_reactors_stays_far_below_the_limit(tmp_path):
    keys = 'target = "spdk"\ntarget_cores = 128\nruntime_s = 604800'
    ((_, period_s, _),) = planned(tmp_path, lab_with("0-255"), keys, "reactors_start")
    assert 604800 / float(period_s) * 128 * 400 < MAX_FILE_BYTES / 4


def test_the_room_for_a_long_run_is_reckoned_from_its_period():
    lab, plan = lab_with("0-1"), ("drive", "experiment=fresh-to-steady")
    estimates = Estimates(points_of(plan[0], lab, plan[1]), lab)
    assert 20e6 < estimates.disk_bytes(steps_of(plan[0], lab, plan[1])) < 40e6


def test_a_fault_whose_log_could_not_be_read_is_refused_beforehand():
    assert points_of("failover", lab_of(), "runtime_s=36000")
    with pytest.raises(InputError, match="runtime_s: under a fault"):
        points_of("failover", lab_of(), "runtime_s=86400")
