"""A fault fails the run that it hits. The campaign goes on, and the hosts end as they began."""

import pytest

from tests.execution.running import runs_of, write_plan
from tests.runners.hosts import GUARD, rig_arguments, shell, under_load

pytestmark = pytest.mark.guests

OUR_SSHD = f"$(for p in {GUARD}; do ps -o ppid= $p; done)"
LINK_DROP = """ip link set link0 down
while [ -n "$(ls /sys/kernel/config/nvmet/ports)" ]; do sleep 0.2; done; ip link set link0 up"""
FAULTS = {
    "the target dies": ("target", "rm /sys/kernel/config/nvmet/ports/*/subsystems/*"),
    "the link drops": ("target", LINK_DROP),
    "ssh drops": ("one", f"kill -KILL {OUR_SSHD}"),
    "ssh to the target drops": ("target", f"kill -KILL {OUR_SSHD}"),
    "the initiator hangs": ("one", "kill -STOP $(pidof fio)"),
}
# Only the first run's deadline is cut, to 20 s, so that the hang need not be waited out.
IMPATIENT = """
from nvmelab.planning import measure
original = measure.Call
measure.Call = lambda host, calls, s=900: original(host, calls, 20 if s > 900 else s)
"""


def suffer(guests, tmp_path, host, fault, before="", **stack):
    write_plan(
        tmp_path,
        {"queue_depth": 2, "runtime_s": 800},
        {"queue_depth": 1},
        transport="tcp",
        backing="null",
        connect_options={"keep_alive_tmo": 10},
        **stack,
    )
    with under_load(guests, tmp_path, rig_arguments(guests, tmp_path), before) as process:
        shell(guests, host, fault)
    runs = {run.factors["queue_depth"]: run for run in runs_of(tmp_path / "out")}
    assert (runs[2].status, runs[1].status) == ("failed", "ok"), (tmp_path / "stderr").read_text()
    assert process.returncode == 1
    return runs[2].reason


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("the target dies", "fio exited"),
        ("the link drops", "fio exited"),
        ("ssh drops", "one: the connection was lost"),
        ("ssh to the target drops", "fio exited"),
        ("the initiator hangs", "one: no answer within"),
    ],
)
def test_a_fault_under_load_fails_only_its_run(guests, tmp_path, fault, reason):
    before = IMPATIENT if "hangs" in fault else ""
    assert reason in suffer(guests, tmp_path, *FAULTS[fault], before)


@pytest.mark.spdk
def test_a_killed_spdk_target_fails_only_its_run(guests, tmp_path):
    fault = "kill -KILL $(pgrep -f 'nvmf_tgt --jso[n]')"
    assert "fio exited" in suffer(guests, tmp_path, "target", fault, target="spdk")
    assert list(tmp_path.glob("out/runs/*/*/target/target-0.log"))
