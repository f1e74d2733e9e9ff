"""A campaign keeps what was asked, and can be repeated and resumed from that."""

import json
import shutil
import subprocess

import msgspec
import pytest

import nvmelab
from nvmelab.execution.run import repeating, resuming
from nvmelab.execution.share.archive import pack
from nvmelab.model import resources
from nvmelab.model.campaign import Campaign
from nvmelab.model.campaign_reading import read_campaign
from nvmelab.model.errors import InputError
from nvmelab.planning.placement.lab import Lab
from nvmelab.planning.spec.points import plan_points
from nvmelab.planning.spec.rig_file import read_rig
from nvmelab.planning.steps import preparation
from tests.execution.running import edit_json, write_toml
from tests.planning.labs import lab_of, points_of
from tests.project.checkout import FORMAT_1


def campaign_of(plan, lab, *assignments, fit=False):
    points = [each.point for each in points_of(plan, lab, *assignments, fit=fit)]
    made = Campaign(
        nvmelab="0.1.0", origin="measured", plan=plan, rig=lab.rig, points=tuple(points)
    )
    return msgspec.json.decode(msgspec.json.encode(made), type=Campaign)


def repeated(campaign, lab, *assignments, fit=False):
    plan = repeating.plan_of(campaign, FORMAT_1, lab.rig, assignments)
    return plan_points(plan, lab, shrink=fit)[0]


def test_a_campaign_keeps_its_plan_rig_overrides_and_command_line(out, tmp_path):
    request = read_campaign(out).request
    assert request.overrides == ("repeats=2",) and not request.fit
    assert " ".join(request.command) == (
        "nvmelab run plan.toml --rig rig.toml --set repeats=2 --out out"
    )
    assert (out / "plan/plan.toml").read_text() == (tmp_path / "plan.toml").read_text()
    assert (out / "rig.toml").read_text() == (tmp_path / "rig.toml").read_text()


def test_a_received_campaign_is_repeated_but_chooses_no_program_or_folder(cli, out, tmp_path):
    tools = tmp_path / "theirs"
    tools.mkdir()
    (tools / "fio").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (tools / "fio").chmod(0o755)

    def as_theirs(record):
        del record["request"]
        record["rig"]["target"]["path"] = [str(tools)]
        record["rig"]["scratch"]["dir"] = "/no/such/folder"

    edit_json(out / "campaign.json", as_theirs)
    assert "give --out a new folder" in cli("run", out).stderr
    pack(out, tmp_path / "sent.tar.gz", redact=False)
    done = cli("run", "sent.tar.gz", "--out", "again", "--set", "repeats=1")
    assert done.returncode == 0 and "and not to /no/such/folder" in done.stderr
    assert not (tmp_path / "ran").exists()
    again = nvmelab.load(tmp_path / "again").points
    assert list(again.point) == list(nvmelab.load(out).points.point) and again.iops[0] > 0


@pytest.mark.parametrize(
    ("settings", "rig", "cause"),
    [
        ({"transport": "pcie"}, {}, "more than a scratch file"),
        ({"governor": "powersave"}, {}, "tunes its host"),
        ({"fio_options": {"size": "1t"}}, {}, "option size"),
        ({}, {"target": {"name": "here", "ssh": "theirs.example"}}, "other hosts"),
        ({}, {"vm": {}}, "other hosts"),
    ],
)
def test_more_than_a_scratch_file_needs_the_users_rig(cli, out, settings, rig, cause):
    edit_json(
        out / "campaign.json", lambda record: record["points"][0]["settings"].update(settings)
    )
    edit_json(out / "campaign.json", lambda record: record["rig"].update(rig))
    done = cli("run", out, "--out", "again", "--dry-run")
    assert done.returncode == 2 and cause in done.stderr and "--rig" in done.stderr


def test_a_received_campaign_passes_the_checks_of_a_plan_and_brings_no_runners(cli, out):
    write_toml(out / "local.toml", target={"name": "here"})
    inside = ("run", ".", "--out", "../again", "--dry-run")
    assert "came with the campaign" in cli(*inside, "--rig", "local", cwd=out).stderr
    (out / "runners").mkdir()
    (out / "runners/run").touch()
    assert "came with the campaign" in cli(*inside, cwd=out).stderr
    options = {"fio_options": {"exec_prerun": "true"}}
    edit_json(out / "campaign.json", lambda record: record["points"][0]["settings"].update(options))
    done = cli("run", out, "--out", "again", "--rig", "local", "--dry-run")
    assert done.returncode == 2 and "exec_prerun: a plan may run no command" in done.stderr


def test_a_plans_name_stays_the_plan_beside_a_campaign_of_that_name(cli, out, tmp_path):
    shutil.copytree(out, tmp_path / "quick")
    assert "12 runs" in cli("run", "quick", "--dry-run").stdout
    assert " 2 runs" in cli("run", "./quick", "--out", "again", "--dry-run").stdout


@pytest.mark.parametrize(
    ("plan", "rig", "assignments"),
    [
        ("intel-all", "intel-23.01", ["fio_options.hipri=true,false"]),
        ("hitachi-all", "hitachi-2018", ["governor=performance", "hugepages_mib=2048"]),
        ("drive", "intel-23.01", ["use_drive=EXAMPLE01,EXAMPLE02"]),
        ("tcp", "intel-23.01", ["digest=both", "sysctls.net.core.busy_read=50"]),
        ("vm-sample", "vm", []),
    ],
)
def test_a_repeat_has_the_same_points(plan, rig, assignments):
    lab = lab_of(rig)
    campaign = campaign_of(plan, lab, *assignments)
    assert tuple(each.point for each in repeated(campaign, lab)) == campaign.points


def test_the_released_sample_repeats_with_the_same_points():
    campaign = read_campaign(FORMAT_1)
    again = repeated(campaign, lab_of("vm"))
    assert [(each.id, each.point.settings) for each in again] == [
        (point.id, point.settings) for point in campaign.points
    ]


def test_a_repeat_fits_another_lab_and_asks_for_the_secret_again():
    campaign = campaign_of("tcp", lab_of(), "connect_options.dhchap_secret=QQQQQQ")
    with pytest.raises(InputError, match=r"--set connect_options\.dhchap_secret=SECRET"):
        repeated(campaign, lab_of("vm"))
    again = repeated(campaign, lab_of("vm"), "connect_options.dhchap_secret=ZZZZZZ")
    assert len(again) == len(campaign.points)
    assert {each.settings.use_drive for each in again} == {"EMULATED0"}


def test_a_campaign_begun_under_an_earlier_shipped_plan_goes_on_as_it_began(cli, tmp_path):
    earlier = campaign_of("intel-connections", lab_of(), "drive_state=filled", "governor=")
    (tmp_path / "begun").mkdir()
    record = json.loads(msgspec.json.encode(earlier))
    (tmp_path / "begun/campaign.json").write_text(json.dumps(record))
    resume = ("run", "intel-connections", "--rig", "intel-23.01", "--out", "begun", "--dry-run")
    done = cli(*resume)
    assert done.returncode == 0 and "90 runs" in done.stdout and "purge_devices" not in done.stdout
    assert (
        "drive_state was filled, and is purged"
        in cli(*resume, "--set", "drive_state=purged").stderr
    )
    assert "runtime_s was 300, and is 5" in cli(*resume, "--set", "runtime_s=5").stderr
    (tmp_path / "begun/campaign.json").write_text(json.dumps(record | {"request": {}}))
    assert "cannot be resumed" in cli(*resume).stderr


def test_a_stored_id_cannot_lead_out_of_the_campaign():
    points = points_of("quick", lab_of("local"))
    stored = campaign_of("quick", lab_of("local"))
    astray = tuple(msgspec.structs.replace(each, id=f"../{each.id}") for each in stored.points)
    assert resuming.as_begun(points, msgspec.structs.replace(stored, points=astray)) == points


def test_a_stored_drive_state_never_reaches_a_drive_that_is_not_expendable(cli, tmp_path):
    drives = [{"serial": "KEEP01", "expendable": False}]
    write_toml(
        tmp_path / "lab.toml", target={"name": "store", "ssh": "a.example", "drives": drives}
    )
    lab = Lab(read_rig(str(tmp_path / "lab.toml")))
    record = json.loads(msgspec.json.encode(campaign_of("drive", lab)))
    record["points"][0]["settings"]["drive_state"] = "purged"
    (tmp_path / "begun").mkdir()
    (tmp_path / "begun/campaign.json").write_text(json.dumps(record))
    done = cli(
        "run", "drive", "--rig", "lab.toml", "--out", "begun", "--dry-run", env={"SPDK_DIR": ""}
    )
    assert done.returncode == 2 and "drive_state was purged" in done.stderr
    assert "purge_devices" not in done.stdout

    (first, *_) = points_of("drive", lab)
    purged = msgspec.structs.replace(first.settings, drive_state="purged")
    with pytest.raises(InputError, match="KEEP01"):
        next(preparation.prepare(purged, first.topology.volumes, {}, lab))


def test_a_received_campaign_chooses_no_path_even_with_the_users_rig():
    lab, option = lab_of("local"), "fio_options.description=/var/tmp/theirs"
    campaign = campaign_of("quick", lab, option)
    with pytest.raises(InputError, match=r"--set fio_options\.description="):
        repeated(campaign, lab)
    assert len(repeated(campaign, lab, option)) == len(campaign.points)


def test_a_campaign_with_an_option_that_is_refused_loads_but_is_not_repeated(cli, out):
    options = {"fio_options": {"mem": "mmap:theirs", "unheard_of": 1}}
    edit_json(out / "campaign.json", lambda record: record["points"][0]["settings"].update(options))
    for command in ("table", "status"):
        assert cli(command, out).returncode == 0
    done = cli("run", out, "--out", "again", "--rig", "local", "--dry-run")
    assert done.returncode == 2 and "fio_options.mem: expected" in done.stderr


def test_runners_that_came_beside_a_campaign_are_not_run(cli, out, tmp_path):
    (tmp_path / "runners").mkdir()
    (tmp_path / "runners/run").touch()
    done = cli("run", out, "--out", "again", "--dry-run")
    assert done.returncode == 2 and "may have come with the campaign" in done.stderr


def test_a_secret_without_its_equals_sign_is_not_echoed(cli):
    done = cli("run", "quick", "--set", "connect_options.dhchap_secret", "DHHC-1:00:QQQQQQQQ:")
    assert done.returncode == 2 and "QQQQ" not in done.stdout + done.stderr


def test_the_kernels_command_line_keeps_only_the_values_that_bear_on_speed():
    line = "root=UUID=ab-12 ro rd.iscsi.password=Sup3r mitigations=off iommu=pt url=https://a.example/?t=1"
    script = 'source "$1"; tuning_parameters "$2"'
    call = ["bash", "-c", script, "-", resources.find("runners/monitors/inventory.sh"), line]
    kept = subprocess.run(call, capture_output=True, text=True, check=True).stdout
    assert kept == "root ro rd.iscsi.password mitigations=off iommu=pt url"
