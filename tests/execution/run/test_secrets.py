"""No secret reaches a stored file or any output, whether it is given now or was stored earlier."""

import json
import shutil
import subprocess

import pytest

import nvmelab
from nvmelab.execution.run.secret_filter import argument_without, toml_without
from nvmelab.execution.share.archive import pack
from nvmelab.model.campaign import point_id
from tests.execution.running import edit_json, write_plan

KEY, OTHER = (f"DHHC-1:00:{letter * 47}+:" for letter in "QZ")
MISTYPED = "QQQQQQ/mistyped"


def all_text(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return "".join(f"{path}\n{path.read_text()}" for path in files)


def test_a_new_campaign_keeps_its_request_without_secrets(cli, out, tmp_path):
    """A scratch file needs no secret, so a fio that repeats its job file stands in for a tool."""
    secret = f"{KEY}-{MISTYPED}"
    tools = tmp_path / "tools"
    tools.mkdir()
    (tools / "fio").write_text(
        f'#!/bin/sh\ngrep -qs description job.fio && echo "error in {secret}" && exit 3\n'
        f'exec "{shutil.which("fio")}" "$@"\n'
    )
    (tools / "fio").chmod(0o755)
    rig = tmp_path / "rig.toml"
    rig.write_text(rig.read_text().replace('"here"', f'"here", path = ["{tools}"]'))
    plan = write_plan(
        tmp_path,
        {},
        fio_options={"description": secret},
        attach_options={"psk": "QQQQ"},
    )
    plan.write_text(f"# The old one was {OTHER}\n{plan.read_text()}")
    given = f'connect_options.dhchap_secret=["{KEY}", "QQQQ2"]'
    done = cli("run", plan, "--rig", rig, "--out", "new", "--set", given)
    assert "error in (hidden)" in done.stderr
    stored = all_text(tmp_path / "new")
    assert "connect_options.dhchap_secret=(hidden)" in stored and "The old one was" in stored
    said = done.stdout + done.stderr + cli("status", "new").stdout
    assert "QQQQ" not in stored + said and "ZZZZ" not in stored


@pytest.mark.parametrize("secret", [KEY, MISTYPED])
def test_a_dry_run_shows_where_the_secret_goes_and_not_what_it_is(cli, secret):
    given = ("--set", f"connect_options.dhchap_secret={secret}", "--set", "repeats=1")
    done = cli("run", "qualify", "--rig", "array", "--dry-run", *given)
    assert "--dhchap-secret=(hidden)" in done.stdout
    assert "QQQQ" not in done.stdout + done.stderr


def as_released(campaign, secret):
    """As the first release stored a secret that the plan swept."""
    (folder,) = campaign.glob("runs/*")
    record = json.loads((campaign / "campaign.json").read_text())
    (point,) = record["points"]
    del record["request"]
    point["factors"]["connect_dhchap_secret"] = secret
    point["settings"]["connect_options"] = {"dhchap_secret": secret}
    point["id"] = point_id("e", point["factors"], 1)
    (campaign / "campaign.json").write_text(json.dumps(record))
    ended = [{}, {"status": "failed", "reason": f"here: cannot connect: bad key '{secret}'"}]
    for path, end in zip(sorted(folder.glob("*/run.json")), ended, strict=True):
        changes = {"point": point["id"], "factors": point["factors"]} | end
        edit_json(path, lambda run, changes=changes: run.update(changes))
        (path.parent / "here/kernel.log").write_text(f"<3>[ 1.0] nvme: invalid key {secret}\n")
    folder.rename(folder.with_name(point["id"]))
    return point["id"]


@pytest.mark.parametrize("secret", [KEY, "QQQQQQ with a space QQQQQQ"])
def test_an_older_campaign_loads_without_its_secret_or_an_id_made_from_it(cli, out, secret):
    old_id = as_released(out, secret)
    data = nvmelab.load(out)
    frames = (data.points, data.runs, data.findings, data.messages, data.stack, data.timeline)
    shown = "".join(frame.to_csv() for frame in frames) + repr(data.campaigns)
    assert list(data.points.connect_dhchap_secret) == ["(hidden)"]
    assert list(data.points.repeats) == [1] and "invalid key (hidden)" in shown
    status = cli("status", out).stdout
    assert "bad key '(hidden)'" in status
    assert "QQQQ" not in shown + status and old_id not in shown


def test_the_report_of_an_older_campaign_holds_no_secret(cli, out, tmp_path):
    old_id = as_released(out, KEY)
    assert cli("report", out, "--out", "reports").returncode == 0
    written = b"".join(path.read_bytes() for path in tmp_path.glob("reports/**/*.*"))
    assert b"(hidden)" in written
    assert b"Q" * 40 not in written and old_id.encode() not in written


def test_an_older_campaign_is_packed_without_its_secret(out, tmp_path):
    old_id = as_released(out, KEY)
    pack(out, tmp_path / "sent.tar.gz", redact=False)
    subprocess.run(["tar", "-xf", "sent.tar.gz"], cwd=tmp_path, check=True)
    sent = all_text(tmp_path / "sent")
    assert "QQQQ" not in sent and old_id not in sent
    assert (
        nvmelab.load(tmp_path / "sent")
        .runs.drop(columns="dataset")
        .equals(nvmelab.load(out).runs.drop(columns="dataset"))
    )


def test_every_spelling_of_a_secret_is_hidden(tmp_path):
    for word in ("--set=Connect_Options.DHCHAP_SECRET=a,b", 'connect_options={psk = "QQQQQQ"}'):
        assert "(hidden)" in argument_without(word) and "QQQQ" not in argument_without(word)
    assert argument_without("queue_depth=1,2") == "queue_depth=1,2"
    text = "[connect_options]\ndhchap-secret = ['QQ', \"QQQ\"]  # Two.\nnr_io_queues = 2\n"
    (tmp_path / "plan.toml").write_text(text)
    assert toml_without(tmp_path / "plan.toml") == text.replace("'QQ'", '"(hidden)"').replace(
        "QQQ", "(hidden)"
    )
