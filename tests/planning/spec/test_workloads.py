"""Tenants, job files, verifying and builds, as far as no host is asked."""

import pytest

from nvmelab.model.errors import InputError
from nvmelab.planning.steps.preparation import state_after
from tests.planning.labs import commands, lab_of, one_experiment, points_of, steps_of, written

TENANTS = """
tenants.victim = { offered_iops = 100 }
tenants.bully = { pattern = "write", block_kib = 128, queue_depth = [4, 32], alone = false }
"""
AS_A_LIST = """
[[experiment.tenants]]
name = "victim"
offered_iops = 100
[[experiment.tenants]]
name = "bully"
pattern = "write"
block_kib = 128
queue_depth = [4, 32]
alone = false
"""
KEPT_DRIVE = '[target]\nname = "t"\ndrives = [{ serial = "KEPT" }]'


def job(folder, text, keys=""):
    (folder / "my.fio").write_text(text)
    return one_experiment(folder, f'job_file = "my.fio"\n{keys}')


@pytest.mark.parametrize("keys", [TENANTS, AS_A_LIST])
def test_a_tenants_lists_are_swept_and_the_victim_runs_alone_once(tmp_path, keys):
    points = points_of(one_experiment(tmp_path, f"block_kib = 8\n{keys}"), lab_of("local"))
    assert [each.point.tenants["victim"]["neighbours"] for each in points] == [
        "none",
        "bully (128 KiB sequential write, depth 4)",
        "bully (128 KiB sequential write, depth 32)",
    ]
    assert {each.point.tenants["victim"]["block_kib"] for each in points} == {8}


def test_set_reaches_one_key_of_one_tenant():
    points = points_of("neighbour", lab_of("local"), "tenants.bully.queue_depth=8")
    assert [each.point.factors["queue_depth"] for each in points] == [1, 9, 9]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("tenants.a.patern = 'read'", "tenants.a: unknown key 'patern'"),
        ("tenants.global = {}", "do not start with 'global'"),
        ('tenants."a\\n[b]" = {}', "letters, digits"),
        ("tenants = 3", "tenants is a table"),
        ("tenants = [{ name = 'a' }, { name = 'a' }]", "a name of its own"),
        ("tenants.a.pattern = 'randrw'", "tenants.a.read_pct: randrw needs"),
        (f"{TENANTS}offered_iops = 5", "Give each load its own rate"),
        (f"{TENANTS}tool = 'perf'\ntransport = 'tcp'", "tenants: needs fio"),
        ("limit.p99 = 5", "limit.p99 is no latency result. Did you mean 'p99_us'"),
        ("limit.p99_us = 0", "limit"),
        ("limit.read_p99_us = 5", "only a mix has that result"),
        ("verify = true", "no point writes"),
        ("verify = true\npattern = 'write'\ntransport = 'tcp'\nbacking = 'null'", "keeps nothing"),
        ("verify = true\npattern = 'rw'\nread_pct = 5\noffered_iops = 99", "cannot be replayed"),
        ("job_file = 'absent.fio'", "there is no such job file"),
        ("build = 'new'\ntransport = 'tcp'\ntarget = 'spdk'", r"no 'new' under \[builds\]"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_key(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        points_of(one_experiment(tmp_path, keys), lab_of())


@pytest.mark.parametrize("pattern", ["write", "randrw", "randtrim", "trimwrite"])
def test_any_section_or_tenant_that_writes_needs_an_expendable_drive(tmp_path, pattern):
    lab = lab_of(written(tmp_path, KEPT_DRIVE, "rig"))
    plan = job(tmp_path, f"[a]\nrw=read\n[b]\nrw={pattern}", 'transport = "pcie"')
    with pytest.raises(InputError, match=f"job_file: {pattern} destroys data"):
        points_of(plan, lab)
    with pytest.raises(InputError, match="pattern: write destroys data"):
        points_of(one_experiment(tmp_path, f'transport = "pcie"\n{TENANTS}'), lab)


def test_a_job_that_only_reads_runs_under_fios_own_guard(tmp_path):
    lab = lab_of(written(tmp_path, KEPT_DRIVE, "rig"))
    step = steps_of(job(tmp_path, "[a]\nrw=randread", 'transport = "pcie"'), lab)[-1]
    assert commands(step, "fio_run") == [("fio_run", "", "--readonly")]
    assert commands(step, "load_device")[0][-1] == "reads"


def test_a_job_written_as_a_table_passes_the_same_guards(tmp_path):
    section = "{ name = 'a', options = { exec_prerun = 'true' } }"
    plan = one_experiment(tmp_path, f"job_file = {{ name = 'x', sections = [{section}] }}")
    with pytest.raises(InputError, match="may run no command"):
        points_of(plan, lab_of("local"))


def test_a_job_cannot_grow_the_scratch_file(tmp_path):
    with pytest.raises(InputError, match="reach beyond the 256 MiB of the scratch file"):
        points_of(job(tmp_path, "[a]\nrw=write\nsize=1t"), lab_of("local"))


def test_stages_are_points_and_a_trim_ends_the_drives_state(tmp_path):
    plan = job(tmp_path, "[a]\nrw=randtrim\n[b]\nstonewall\nbs=8k", 'transport = "pcie"')
    trims, reads = points_of(plan, lab_of())
    assert (reads.point.factors["job_file"], reads.point.factors["block_kib"]) == ("my.fio#b", 8)
    assert [state_after(each.settings, "filled") for each in (trims, reads)] == ["", "filled"]


def test_each_call_that_runs_spdk_names_its_build_and_the_drives_stay_bound(tmp_path):
    link = 'initiator = "i"\ntarget_address = "192.0.2.1"\ninitiator_address = "192.0.2.2"'
    rig = f'{KEPT_DRIVE}\nssh = "t.example"\n[[initiators]]\nname = "i"\n[[links]]\n{link}'
    lab = lab_of(written(tmp_path, f'{rig}\n[builds]\nold = "/old"\nnew = "/new"', "rig"))
    keys = 'transport = "tcp"\ntarget = ["spdk", "kernel"]\nbuild = ["old", "new"]\nrepeats = 1'
    plan = one_experiment(tmp_path, keys)
    points = points_of(plan, lab)
    assert [each.point.factors.get("build") for each in points] == ["old", None, "new"]
    steps = steps_of(plan, lab, "target=spdk")
    starts = [commands(step, "use_spdk_build") for step in steps if step.kind == "up"]
    assert starts == [[("use_spdk_build", "old", "/old")], [("use_spdk_build", "new", "/new")]]
    assert sum(len(commands(step, "drive_to_spdk")) for step in steps) == 1


def test_builds_of_fio_choose_no_spdk_and_apply_only_where_fio_runs_without_a_plugin(tmp_path):
    link = 'initiator = "i"\ntarget_address = "192.0.2.1"\ninitiator_address = "192.0.2.2"'
    rig = f'builds_of = "fio"\nbuilds = {{ old = "/old", new = "/new" }}\n{KEPT_DRIVE}'
    rig += f'\nssh = "t.example"\n[[initiators]]\nname = "i"\n[[links]]\n{link}'
    lab = lab_of(written(tmp_path, rig, "rig"))
    keys = 'transport = "tcp"\ntarget = "spdk"\ninitiator = ["kernel", "spdk"]\nrepeats = 1'
    plan = one_experiment(tmp_path, f'{keys}\nbuild = ["old", "new"]')
    assert [each.point.factors.get("build") for each in points_of(plan, lab)] == [
        "old",
        None,
        "new",
    ]
    steps = steps_of(plan, lab, "initiator=kernel")
    assert [step.kind for step in steps].count("up") == 1
    assert not any(commands(step, "use_spdk_build") for step in steps)
    used = [set(commands(step, "use_fio_build")) for step in steps if step.kind == "measure"]
    assert used == [{("use_fio_build", "old", "/old")}, {("use_fio_build", "new", "/new")}]


def test_a_label_keeps_a_name_that_has_become_a_key(tmp_path):
    plan = one_experiment(tmp_path, "labels.build = ['a', 'b']\nlabels.verify = 'no'")
    assert [each.point.factors["build"] for each in points_of(plan, lab_of("local"))] == ["a", "b"]


def test_a_misspelt_tenant_is_not_added():
    with pytest.raises(InputError, match=r"no tenant 'buly'\. Did you mean 'bully'"):
        points_of("neighbour", lab_of("local"), "tenants.buly.jobs=4")
