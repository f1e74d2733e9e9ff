import pytest

from nvmelab.model.errors import InputError
from nvmelab.model.tomlfile import read_toml
from nvmelab.planning.spec import plan_file
from nvmelab.planning.spec.plan_file import read_plan
from tests.planning.labs import lab_of, one_experiment, points_of, written


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("queue_dept = 4", "unknown key 'queue_dept'. Did you mean 'queue_depth'?"),
        (
            'pattern = "randred"',
            "pattern: 'randred' is not a valid value. Did you mean 'randread'?",
        ),
        ('queue_depth = "deep"', "queue_depth: expected a whole number, got text"),
        ("queue_depth = [1, 0]", "queue_depth: expected a whole number >= 1"),
        ("queue_depth = []", "queue_depth has no values"),
        ("read_pct = 101", "read_pct: expected a whole number <= 100"),
        ("block_kib = nan", "block_kib: nan is not a finite number"),
        ("runtime_s = [1, 2]", "runtime_s takes one value"),
        ("precision_pct = 2,5", "Write a decimal point"),
        ("pattern = randread", "Text needs quotes"),
        ("case = [{ jbs = 2 }]", "case 1: unknown key 'jbs'. Did you mean 'jobs'?"),
        ("fio_options = 3", "fio_options is a table"),
        ('fio_options.filename = "/dev/sda"', "fio_options.filename: nvmelab sets this itself"),
        ("fio_options.buffered = 1", "nvmelab sets this itself"),
        ('fio_options.readwrite = "write"', "nvmelab sets this itself"),
        ('fio_options.rate = "1\\nrw=write"', "rate: expected a value such as"),
        ('fio_options.rate = "${HOME}"', "variables and keywords are not expanded"),
        ('perf_options.io_pattern = "write"', "nvmelab sets this itself"),
        ('connect_options.traddr = "192.0.2.9"', "nvmelab sets this itself"),
        ("labels.iops = 3", "labels.iops: that name is taken"),
        (f"jobs = {list(range(1, 200))}\ndevices = {list(range(1, 200))}", "limit of 10,000"),
    ],
)
def test_a_bad_key_is_refused_with_its_file_and_cause(tmp_path, keys, said):
    with pytest.raises(InputError) as refused:
        read_plan(one_experiment(tmp_path, keys))
    assert "plan.toml" in str(refused.value)
    assert said in str(refused.value)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('pattern = "randrw"', "read_pct: randrw needs"),
        ("queue_depth = 4\niodepth = 4", "give either it or queue_depth"),
        ('transport = "tcp"\nengine = "spdk"', "is not the kernel initiator's"),
        ('transport = "tcp"\nlayout = "process-per-device"', "only SPDK's target has processes"),
        ('transport = "tcp"\ntarget = "external"', "needs a rig with a [external]"),
        ('transport = "tcp"\ndevices = 15', "allows at most 14 here. Add --fit"),
        ('transport = "pcie"\nbacking = "null"', "null devices need a target"),
        ("jobs = 1\ninitiator_cores = 2", "1 jobs cannot use 2 cores"),
        ('transport = "pcie"\ntool = "perf"\ndevices = 4\ninitiator_cores = 6', "unequally"),
        ('tool = "perf"', "cannot load a file"),
        ('engine = "psync"\nqueue_depth = 8', "psync has one I/O in flight"),
        ("case = [{ runtime_s = 1 }, { runtime_s = 2 }]", "differ only in runtime_s"),
    ],
)
def test_an_impossible_point_is_refused(tmp_path, keys, said):
    with pytest.raises(InputError, match=r"plan\.toml: experiment 'e'") as refused:
        points_of(one_experiment(tmp_path, keys), lab_of())
    assert said in str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_is_the_same_as_windows_saves_it(tmp_path, encoding):
    text = 'Description = "µs"\r\n[[Experiment]]\r\nNAME = "e"\r\nPattern = "RandWrite"\r\n'
    (tmp_path / "plan.toml").write_bytes(text.encode(encoding))
    plan = read_plan(str(tmp_path / "plan.toml"))
    assert (plan.description, plan.experiments[0].grid[0].pattern) == ("µs", "randwrite")


def test_set_overrides_every_level_and_takes_lists_and_options():
    assignments = ["queue_depth=2,8", "repeats=5", "fio_options.rate_iops=100", "drive_state="]
    plan = read_plan("intel-all", [*assignments, "experiment=target-scaling"])
    (experiment,) = plan.experiments
    assert {each.queue_depth for each in experiment.grid} == {2, 8}
    assert {(each.repeats, each.drive_state) for each in experiment.grid} == {(5, None)}
    assert experiment.grid[0].fio_options == {"rate_iops": 100}


@pytest.mark.parametrize(
    ("assignment", "said"),
    [
        ("runtime=3", "Did you mean 'runtime_s'"),
        ("repeats", "KEY=VALUE"),
        ("experiment=x", "no experiment 'x'"),
    ],
)
def test_a_bad_set_is_refused(assignment, said):
    with pytest.raises(InputError, match=said):
        read_plan("quick", [assignment])


def test_an_including_plan_overrides_its_parts_and_cannot_include_itself(tmp_path):
    plan = read_plan(written(tmp_path, 'include = ["quick"]\nrepeats = 7'))
    assert {each.repeats for each in plan.experiments[0].grid} == {7}
    with pytest.raises(InputError, match="includes itself"):
        read_plan(written(tmp_path, 'include = ["plan"]'))
    with pytest.raises(InputError, match="Did you mean 'quick'"):
        read_plan(written(tmp_path, 'include = ["quik"]'))


def test_only_an_option_that_is_swept_becomes_a_column(tmp_path):
    plan = one_experiment(tmp_path, "fio_options = { hipri = [false, true], rate_iops = 5 }")
    factors = [each.point.factors for each in points_of(plan, lab_of("local"))]
    assert [each["fio_hipri"] for each in factors] == ["off", "on"]
    assert "fio_rate_iops" not in factors[0]


def test_one_workload_under_two_spellings_is_one_point(tmp_path):
    plan = one_experiment(tmp_path, 'pattern = ["randread", "randrw"]\nread_pct = 100')
    assert [each.point.factors["pattern"] for each in points_of(plan, lab_of("local"))] == [
        "randread"
    ]


def test_plans_that_include_each_other_many_times_are_refused_at_once(tmp_path, monkeypatch):
    (tmp_path / "p0.toml").write_text('[[experiment]]\nname = "a"\n')
    for level in range(1, 8):
        (tmp_path / f"p{level}.toml").write_text(f"include = {[f'p{level - 1}.toml'] * 9}\n")
    read = []
    monkeypatch.setattr(plan_file, "read_toml", lambda path: read.append(path) or read_toml(path))
    with pytest.raises(InputError, match="two experiments are named 'a'"):
        read_plan(str(tmp_path / "p7.toml"))
    assert len(read) == 9
