import time

from nvmelab.execution.run import folder as campaign_folder
from nvmelab.execution.run.display import Display
from nvmelab.execution.run.progress import describe_progress
from nvmelab.model.campaign_reading import read_campaign
from nvmelab.model.step import Slot, Step
from tests.execution.running import edit_json, start


def test_status_gives_the_runs_own_estimate_the_step_the_results_and_the_warnings(out):
    edit_json(
        out / "campaign.json", lambda record: record["points"][0]["settings"].update(repeats=9)
    )
    (first,) = out.glob("runs/*/1-1")
    (first / "here/kernel.log").write_text("<6>[ 1.0] fine\n<3>[ 2.0] nvme0: I/O 7 timeout\n")
    slot = Slot(read_campaign(out).points[0].id, 3, 1)
    campaign_folder.log(out, Step(kind="up", reason="a new stack", phases=(), run=slot, number=99))
    campaign_folder.note_progress(out, campaign_folder.Progress(time.time() - 7200, 60, 480))
    with campaign_folder.held(out):
        said = "\n".join(describe_progress(out))
    assert "running, 2 of 9 runs" in said
    assert "2 h 0" in said and "gone, about 7 min 00 s left." in said
    assert "min: up e: a new stack" in said
    assert "IOPS" in said and "µs  2 runs" in said
    assert "Kernel error on here: e, repeat 1: nvme0: I/O 7 timeout" in said and "fine" not in said
    assert "about 8 min 00 s left. The command" in "\n".join(describe_progress(out))


def test_the_estimate_learns_the_time_between_runs_and_leaves_preparation_out_of_it():
    slot = Slot("p", 1, 1)
    fill = Step(kind="prepare", reason="", phases=(), run=slot)
    run = Step(kind="measure", reason="", phases=(), load_s=3, run=slot)
    display = Display()
    display.expect([fill] + [run] * 11, 100 + 2 + 33)
    display.end(Step(kind="up", reason="for a trial", phases=()), 600, 0)
    display.end(fill, 500, 100)
    display.end(Step(kind="prepare", reason="a round", phases=(), load_s=2, run=slot), 9, 2)
    display.end(run, 42, 3)
    display.end_run("")
    assert display.left_s() == 10 * 42


def test_a_campaign_that_its_disk_cannot_hold_is_refused_before_it_starts(out, tmp_path):
    full = "import shutil, types; shutil.disk_usage = lambda _: types.SimpleNamespace(free=5e6)"
    run = ("run", "plan.toml", "--rig", "rig.toml", "--out", "new", "--set", "runtime_s=86400")
    process = start(tmp_path, *run, before=full)
    try:
        assert process.wait(300) == 2
    finally:
        process.terminate()
    assert "and its disk has 5 MB free" in (tmp_path / "stderr").read_text()
    assert not (tmp_path / "new").exists()
