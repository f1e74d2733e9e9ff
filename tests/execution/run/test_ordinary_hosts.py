"""The first plans on hosts that can do only some of their points, or cannot connect."""

import pytest
from msgspec.structs import replace

import nvmelab
from nvmelab.analysis import setup
from nvmelab.execution.preview.dry_run import describe_campaign
from nvmelab.execution.run import campaign
from nvmelab.model.campaign_reading import read_campaign
from nvmelab.model.errors import Exit, InputError
from nvmelab.model.rig import Drive
from nvmelab.model.step import Outcome
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.plan_file import read_plan
from nvmelab.planning.spec.rig_file import read_rig
from tests.execution.running import write_plan, write_toml
from tests.planning.labs import commands

NO_PURGE = {"purge_method_requires": "drive A cannot be purged: it offers no format"}
NO_REBIND = {"rebind_requires": "SPDK cannot use drive A: it lies behind Intel VMD"}


class Hosts:
    """Stands in for the runner. The user stops the campaign at its first write or measurement."""

    restored = True

    def __init__(self, failing=None, facts=None):
        self.failing, self.facts, self.steps = failing or {}, facts or {}, []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def cut_short(self):
        pass

    def answer(self, step, folder):
        self.steps.append(step)
        (folder / "target").mkdir(parents=True, exist_ok=True)
        (folder / "target/inventory.tsv").touch()
        if step.kind in ("prepare", "measure"):
            raise campaign._StoppedError
        errors = [f"target: {said}" for name, said in self.failing.items() if commands(step, name)]
        return Outcome(errors=tuple(errors), facts={"target": self.facts})

    @property
    def kinds(self):
        return [step.kind for step in self.steps]


@pytest.fixture
def begin(tmp_path, monkeypatch):
    def call(plan, hosts, *assignments, drives="A"):
        rig = read_rig("vm")
        listed = tuple(Drive(serial=name, model=name, expendable=True) for name in drives)
        lab = Lab(replace(rig, target=replace(rig.target, drives=listed)), spdk_dir="/spdk")
        run = campaign.CampaignRun(
            read_plan(plan, assignments), lab, tmp_path / "out", shrink=False
        )
        if hosts:
            monkeypatch.setattr(campaign, "Runner", lambda *given: hosts)
            monkeypatch.setattr(run, "_execute", hosts.answer)
            run.run()
        return run

    return call


@pytest.mark.parametrize(
    ("hosts", "assignments", "left_out", "said"),
    [
        (Hosts(NO_PURGE), [], 1, "fresh-to-steady: all points are left out, as target: drive A"),
        (Hosts(NO_REBIND), [], 3, "driver: points with initiator spdk are left out, as target: SP"),
        (Hosts(NO_PURGE | NO_REBIND), [], 4, "it lies behind Intel VMD"),
        (
            Hosts(facts={"drive/A/block_bytes": "4096"}),
            ["experiment=sequential", "block_kib=0.5,4"],
            6,
            "block_kib 0.5 are left out, as A is formatted with blocks of 4 KiB",
        ),
        (
            Hosts(facts={"cpu//allowed": "0"}),
            ["experiment=depth", "tool=perf", "jobs=1,2"],
            14,
            "points with jobs 2 are left out, as the rig 'vm' allows at most 1",
        ),
    ],
)
def test_drive_leaves_out_what_is_impossible_and_says_so(
    begin, tmp_path, capsys, hosts, assignments, left_out, said
):
    planned = begin("drive", None, *assignments).points
    begin("drive", hosts, *assignments)
    stored = read_campaign(tmp_path / "out")
    assert len(stored.points) == len(planned) - left_out
    assert said in " ".join(stored.fitted) and said in capsys.readouterr().err
    assert hosts.kinds[-2:] == ["prepare", "close"]


def test_a_campaign_resumes_with_its_own_points_even_on_a_mended_host(begin, tmp_path, capsys):
    points = begin("drive", Hosts(NO_REBIND)).points
    for hosts in (Hosts(NO_REBIND), Hosts()):
        capsys.readouterr()
        assert begin("drive", hosts).points == points and hosts.kinds.count("survey") == 1
        assert "Intel VMD" in capsys.readouterr().err
    dry = begin("drive", None)
    assert "41 points" in " ".join(describe_campaign(dry.points, dry.lab, tmp_path / "out"))
    with pytest.raises(InputError, match="cannot be resumed"):
        begin("drive", Hosts(), "block_kib=4,8")
    with pytest.raises(InputError, match="cannot be purged"):
        begin("drive", Hosts(NO_PURGE))


@pytest.mark.parametrize(
    ("plan", "failing", "assignments"),
    [
        ("drive", NO_PURGE, ["experiment=fresh-to-steady"]),
        ("drive", {"sar_requires": "sadf is missing"}, []),
        ("tcp", {"require_address": "no interface has the address"}, []),
        ("optane-latency", NO_REBIND, []),
    ],
    ids=["no point is left", "a tool for all", "no TCP is left", "a published study"],
)
def test_what_cannot_be_left_out_stops_the_run(begin, tmp_path, plan, failing, assignments):
    (said,) = failing.values()
    with pytest.raises(InputError, match=f"not ready for this plan:\n  target: {said}"):
        begin(plan, Hosts(failing), *assignments)
    assert not (tmp_path / "out").exists()


def test_one_drive_in_use_stops_the_run_on_all(begin):
    class OneInUse(Hosts):
        def answer(self, step, folder):
            outcome = super().answer(step, folder)
            in_use = ("device_requires", "drive:B") in commands(step)
            return replace(outcome, errors=("target: B is mounted",)) if in_use else outcome

    with pytest.raises(InputError, match="B is mounted"):
        begin("drive", OneInUse(), drives="AB")


def test_a_real_host_is_asked_which_points_it_cannot_do(cli, tmp_path):
    cases = {"governor": "absent"}, {}
    write_plan(tmp_path, *cases, skip_impossible=True)
    write_toml(tmp_path / "rig.toml", target={"name": "here"}, scratch={"size_mib": 4})
    done = cli("run", "plan.toml", "--rig", "rig.toml", "--out", "out")
    assert done.returncode == Exit.DONE, done.stderr
    data = nvmelab.load(tmp_path / "out")
    (sheet,) = setup.describe(data).settings
    assert len(data.points) == 1 and "no governor 'absent'" in done.stderr
    assert "are left out, as here: " in sheet.facts["e"]


@pytest.mark.parametrize("assignments", [[], ["experiment=latency", "repeats=1"]])
def test_tcp_tries_each_stack_before_it_fills_the_drive(begin, assignments):
    begin("tcp", hosts := Hosts(), *assignments)
    assert hosts.kinds.count("trial") == 6 and hosts.kinds[-2:] == ["prepare", "close"]
    loads = [each for step in hosts.steps[:-2] for each in commands(step, "fio_run")]
    assert len(loads) == 6 and all("--readonly" in each for each in loads)


def test_tcp_writes_nothing_if_it_cannot_connect(begin, capsys):
    begin("tcp", hosts := Hosts({"kernel_target_up": "no", "spdk_target_up": "no"}))
    assert "prepare" not in hosts.kinds and "no drive was written to" in capsys.readouterr().err


@pytest.mark.parametrize(("plan", "goes_on"), [("drive", True), ("optane-latency", False)])
def test_one_failed_trial_stops_only_a_plan_that_needs_every_point(begin, plan, goes_on):
    begin(plan, hosts := Hosts({"drive_to_spdk": "no"}))
    assert ("prepare" in hosts.kinds) == goes_on


def test_each_drive_is_tried(begin):
    begin("drive", hosts := Hosts(), drives="AB")
    assert hosts.kinds.count("trial") == 4


def test_a_short_campaign_that_destroys_nothing_has_no_trials(begin):
    begin("fabric-smoke", hosts := Hosts())
    assert "trial" not in hosts.kinds and "measure" in hosts.kinds
