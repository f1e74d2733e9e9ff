"""The keys of docs/fabric.md, as far as no host is asked."""

import json

import pytest

from nvmelab.model.errors import InputError
from nvmelab.planning.steps.auth import throw_away_key
from tests.planning.labs import commands, lab_of, one_experiment, points_of, steps_of

TCP = 'transport = "tcp"\nbacking = "null"\nrepeats = 1\n'
SPDK = f'{TCP}target = "spdk"\n'


def target_calls(plan, lab):
    started = next(
        each for step in steps_of(plan, lab) for each in commands(step, "spdk_target_up")
    )
    config = json.loads(started[2])["subsystems"]
    return [(call["method"], call["params"]) for each in config for call in each["config"]]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('transport = "rdma"\ndigest = "data"', "only NVMe/TCP has digests"),
        ('transport = "pcie"\nfault = "ana"', "fault: needs a point over tcp or rdma"),
        (f'{TCP}reactors = "dynamic"', "reactors: needs SPDK's target"),
        (f'{TCP}path_policy = "numa"', "path_policy: needs paths of 2 or more"),
        (f"{TCP}paths = 3", "paths = 3 needs 3 links"),
        (f'{TCP}paths = 2\ninitiator = "spdk"\nengine = "spdk"', "only spdk_bdev has several"),
        (f'{TCP}auth = "dhchap"\ninitiator = "spdk"\nengine = "spdk"', "cannot authenticate"),
        (f'{TCP}fault = "ana"\nprecision_pct = 2', "needs runs of a fixed length"),
        (f'{TCP}poll_queues = 1\nengine = "libaio"', "libaio cannot poll"),
        (f'{TCP}digest = "none"\nconnect_options.hdr_digest = true', "only one of the two"),
        ('engine = "io_uring_cmd"', "cannot load a file"),
        (f"{TCP}sysctls.net.ipv4.ip_forward = 1", "only net.core.* and net.ipv4.tcp_*"),
        (f'{TCP}sysctls."net.core.../../../vm.x" = 1', "only net.core.*"),
        (f'{TCP}sysctls.net.core.busy_read = "1; reboot"', "expected numbers or words"),
        (f'{SPDK}target_rpcs.bdev_aio_create.filename = "/dev/sda"', "only tune the target"),
        (f'{SPDK}target_rpcs = [{{ method = "nvmf_subsystem_allow_any_host" }}]', "only tune"),
        (f"{SPDK}target_rpcs.bdev_set_options.bdev_auto_examine = true", "sets this itself"),
        (f'{SPDK}target_rpcs.sock_impl_set_options.psk_key = "1234abcd"', "none can hold a secret"),
    ],
)
def test_what_cannot_be_had_is_refused_with_its_cause(tmp_path, keys, said):
    with pytest.raises(InputError) as error:
        points_of(one_experiment(tmp_path, keys), lab_of("vm"))
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("keys", "facts", "said"),
    [
        ('reactors = "interrupt"', {"tool/spdk/version": "24.01.1"}, "SPDK 24.09 or later"),
        ('auth = "dhchap"', {"tool/spdk/version": "24.01"}, "auth needs SPDK 24.05"),
        ('auth = "dhchap"', {"ability/auth/present": "no"}, "built with NVMe authentication"),
        ('paths = 2\npath_policy = "queue-depth"', {"ability/queue-depth/present": "no"}, "6.11"),
    ],
)
def test_an_old_tool_is_named_with_the_version_that_would_do(tmp_path, keys, facts, said):
    lab = lab_of("vm")
    plan = one_experiment(tmp_path, f"{SPDK}{keys}\n[[experiment]]\nname = 'plain'")
    assert len(points_of(plan, lab)) == 2
    lab.learn({"target": facts, "initiator1": facts})
    with pytest.raises(InputError, match=said):
        points_of(plan, lab)
    assert [each.point.experiment for each in points_of(plan, lab, fit=True)] == ["plain"]


def test_a_fault_keeps_off_the_link_that_carries_control(tmp_path):
    lab, plan = lab_of("vm"), one_experiment(tmp_path, f'{TCP}fault = "link-down"')
    lab.learn({"target": {"nic/192.0.2.1/control": "yes"}})
    (down,) = (each for step in steps_of(plan, lab) for each in commands(step, "link_down"))
    assert down[1:] == ("192.0.2.6", "192.0.2.5", "192.0.2.2")
    lab.learn({"initiator1": {"nic/192.0.2.6/control": "yes"}})
    with pytest.raises(InputError, match="carries SSH"):
        points_of(plan, lab)


def test_a_fault_changes_nothing_on_an_array_and_its_key_is_the_rigs(tmp_path):
    for keys, said in (
        ('fault = "ana"', "on our side"),
        ('auth = "dhchap"', "needs a secret_file"),
    ):
        with pytest.raises(InputError, match=said):
            points_of(one_experiment(tmp_path, f'transport = "tcp"\n{keys}'), lab_of("array"))


@pytest.mark.parametrize(
    "calls",
    [
        "target_rpcs.bdev_set_options.bdev_io_cache_size = 64",
        'target_rpcs = [{ method = "bdev_set_options", params = { bdev_io_cache_size = 64 } }]',
    ],
)
def test_a_call_that_we_make_too_is_made_once_with_both_parts(tmp_path, calls):
    made = target_calls(one_experiment(tmp_path, SPDK + calls), lab_of("vm"))
    wanted = {"bdev_auto_examine": False, "bdev_io_cache_size": 64}
    assert [params for method, params in made if method == "bdev_set_options"] == [wanted]


def test_a_swept_setting_is_a_column_and_a_local_point_runs_once(tmp_path):
    keys = 'transport = ["pcie", "tcp"]\ndigest = ["none", "data"]'
    points = points_of(
        one_experiment(tmp_path, keys), lab_of("vm"), "sysctls.net.core.busy_read=0,9"
    )
    shown = [
        tuple(map(each.point.factors.get, ("digest", "sysctl_net_core_busy_read")))
        for each in points
    ]
    assert shown == [(None, None), ("none", 0), ("data", 0), ("none", 9), ("data", 9)]


def test_a_profile_is_one_more_run_and_no_other_is_sampled(tmp_path):
    plan = one_experiment(tmp_path, "profile = true\nrepeats = 2")
    runs = [step for step in steps_of(plan, lab_of("local")) if step.kind == "measure"]
    sampled = [(step.run.repeat, bool(commands(step, "profile_start"))) for step in runs]
    assert sampled == [(1, False), (2, False), (0, True)]


def test_a_dry_run_shows_no_key(cli):
    done = cli("run", "tcp-features", "--rig", "vm", "--dry-run")
    assert "auth_key" in done.stdout and throw_away_key()[:7] not in done.stdout
