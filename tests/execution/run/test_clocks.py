"""A run counts only if the clocks kept time through it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nvmelab.execution.run.clocks import clock_faults, clock_offset_s, own_offset_s
from tests.execution.running import runs_of, start, write_plan

# The moments of a run of a minute at which calls start and end: monitors, load, monitors.
CALLS = [(0, 0.5), (1, 61), (61.5, 62)]


def faults(folder, host_time, delays=(0.02,) * 9):
    """Each call has three delays: that of its start, and those of its two readings."""
    lines, late = [], iter(delays)
    for start_s, end_s in CALLS:
        lines.append(f"{host_time(start_s)}\t{start_s + next(late)}\t{start_s - next(late)}\n")
        lines.append(f"{host_time(end_s)}\t{end_s + next(late)}\n")
    (folder / "store").mkdir(exist_ok=True)
    (folder / "store/clock.tsv").write_text("".join(lines))
    return clock_faults(folder, own_offset_s())


@pytest.mark.parametrize(
    ("host_time", "said"),
    [
        (lambda now: 3.3 * now, "store: its clock gained 142.6 s in 62.0 s"),
        (lambda now: 0.99 * now, "store: its clock lost 0.6 s in 61.5 s"),
        (lambda now: now + 2 * (now > 30), "store: its clock gained 2.0 s"),
        (lambda now: now - 2 * (now > 30), "store: its clock lost 2.0 s"),
    ],
    ids=["fast", "slow", "stepped forward", "stepped back"],
)
def test_a_wrong_rate_or_a_step_is_named(tmp_path, host_time, said):
    (fault,) = faults(tmp_path, host_time)
    assert fault.startswith(said)


@given(
    offset_s=st.floats(-1e6, 1e6),
    drift=st.floats(-0.0005, 0.0005),
    delays=st.lists(st.floats(0, 100), min_size=9, max_size=9),
)
def test_no_delay_makes_a_good_clock_look_bad(tmp_path_factory, offset_s, drift, delays):
    folder = tmp_path_factory.mktemp("run")
    assert faults(folder, lambda now: offset_s + now * (1 + drift), delays) == []


def test_the_quickest_reading_gives_a_clocks_offset(tmp_path):
    (tmp_path / "clock.tsv").write_text("3700.0\t100.5\t100.0\n3701.0\t101.25\n")
    assert clock_offset_s(tmp_path) == 3599.75


# This machine's clock is not ours to set, so nvmelab alone sees it jump during the first run.
STEPPING = """
import time
from nvmelab.execution.run.runner import Runner
execute, true_time = Runner.execute, time.time
def stepping(self, step, folder):
    if step.kind == "measure":
        time.time = lambda: true_time() + 30
    return execute(self, step, folder)
Runner.execute = stepping
"""


def test_a_step_of_this_machines_clock_fails_only_its_run(tmp_path):
    write_plan(tmp_path, {"queue_depth": [1, 2]})
    (tmp_path / "rig.toml").write_text('[target]\nname = "local"\n[scratch]\nsize_mib = 16')
    arguments = ("run", "plan.toml", "--rig", "rig.toml", "--out", "out")
    start(tmp_path, *arguments, before=STEPPING).wait(600)
    runs = runs_of(tmp_path / "out")
    (failed,) = (run for run in runs if run.status == "failed")
    assert "this machine's clock was stepped by +30.0 s" in failed.reason
    assert any(run.status == "ok" for run in runs)
