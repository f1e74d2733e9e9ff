"""The emulated sample is given a lab's own names, packed, and loaded again."""

import json
import re
import shutil
import subprocess
import tarfile

import pytest

import nvmelab
from nvmelab.checks import run_checks
from nvmelab.execution.archive import pack
from nvmelab.execution.pseudonyms import Pseudonyms
from nvmelab.model.errors import InputError
from tests.execution.running import edit_json
from tests.project.checkout import FORMAT_1

# One of each: SPDK on a local drive, perf, both fio plugins and a kernel pair.
KEPT = ("local-latency", "drive-latency", "initiators", "smoke")
PRIVATE = r"EMULATED|acme|Acme|wilma|192\.0\.2\.|nqn\.2026|/opt/|/home/|initiator2"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Its second initiator is called "kernel", which is also a value of two factors."""
    folder = tmp_path_factory.mktemp("lab") / "campaign"
    for path in FORMAT_1.rglob("*"):
        name = path.relative_to(FORMAT_1).as_posix()
        if path.is_file() and (name[:5] != "runs/" or name[5:].startswith(KEPT)):
            text = path.read_text().replace(
                '"nodename": "target"', '"nodename": "store7.acme.example"'
            )
            if path.name == "steps.jsonl":
                text = "".join(text.splitlines(keepends=True)[:60])
            for old, new in (("initiator1", "acme-web"), ("initiator2", "kernel")):
                name, text = name.replace(old, new), text.replace(old, new)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def as_a_lab(record):
        record["rig"] |= {"name": "acme-lab", "spdk_dir": "/home/wilma/my spdk"}
        record["rig"]["target"] |= {"ssh": "wilma@store7.acme.example", "description": "On store7"}
        record["request"] = {"command": ["nvmelab", "run", "../Acme/plan.toml"]}

    edit_json(folder / "campaign.json", as_a_lab)
    log = next(folder.glob("runs/smoke-*/*/target")) / "kernel.log"
    log.write_text("<6>[ 1.0] store7.acme.example: /home/wilma/my spdk from fd00:ac::2, kernel\n")
    (folder / "notes.txt").write_text("For Acme.")
    (folder / "link").symlink_to(folder / "notes.txt")
    return folder


@pytest.fixture(scope="module")
def loaded(lab):
    return nvmelab.load(lab)


def unpack(archive):
    with tarfile.open(archive) as tar:
        assert {(each.uname, each.uid) for each in tar} == {("", 0)}
    subprocess.run(["tar", "-xf", archive, "-C", archive.parent], check=True)
    return archive.with_name(archive.name.removesuffix(".tar.gz"))


def same_results(one, other):
    for name in ("points", "runs", "histograms", "timeline"):
        frames = [
            getattr(each, name).drop(columns="dataset", errors="ignore") for each in (one, other)
        ]
        assert frames[0].equals(frames[1]), name


def test_an_archive_holds_the_files_and_their_checksums_and_loads_as_it_is(lab, loaded, tmp_path):
    assert pack(lab, tmp_path / "sent.tar.gz", redact=False).left_out == ["link"]
    same_results(nvmelab.load(tmp_path / "sent.tar.gz"), loaded)
    sent = unpack(tmp_path / "sent.tar.gz")
    assert subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=sent).returncode == 0
    compared = subprocess.run(["diff", "-rq", lab, sent], capture_output=True, text=True).stdout
    assert sorted(re.findall(r": (\S+)$", compared, re.M)) == ["SHA256SUMS", "link"]
    assert "differ" not in compared


def test_a_change_since_packing_is_found(cli, out, tmp_path):
    assert cli("pack", out, "--out", "sent.tar.gz").stdout == "sent.tar.gz\n"
    sent = unpack(tmp_path / "sent.tar.gz")
    assert "checksum" not in set(nvmelab.load(sent).findings.check)
    report = next(sent.glob("runs/*/1-1/here/fio.json"))
    report.write_text(report.read_text().replace('"iops" : ', '"iops" : 9', 1))
    shutil.rmtree(next(sent.glob("runs/*/2-1")))
    (found,) = nvmelab.load(sent).findings.query("check == 'checksum'").itertuples()
    assert found.where.endswith("1-1/here/fio.json") and "more files" in found.message


def test_redacting_leaves_nothing_of_the_lab_and_changes_no_result(lab, loaded, tmp_path):
    packed = pack(lab, tmp_path / "sent.tar.gz", redact=True)
    assert packed.left_out == ["link", "notes.txt"]
    sent = unpack(tmp_path / "sent.tar.gz")
    for path in filter(lambda path: path.is_file(), sent.rglob("*")):
        text = f"{path.relative_to(sent)}\n{path.read_text()}".replace("initiator2", "")
        assert not re.findall(rf".*(?:{PRIVATE}|store7|fd00:|my spdk).*", text), path
    data = nvmelab.load(sent)
    same_results(data, loaded)
    ours, theirs = ([found.check for found in run_checks(each)] for each in (data, loaded))
    assert sorted(ours) == sorted(theirs)
    rig = json.loads((sent / "campaign.json").read_text())["rig"]
    facts = data.inventory
    assert set(facts.query("kind == 'drive'").name) == {"SERIAL01", "SERIAL02"}
    assert [drive["serial"] for drive in rig["target"]["drives"]] == ["SERIAL01", "SERIAL02"]
    ends = {link[key] for link in rig["links"] for key in link if key.endswith("address")}
    assert set(facts.query("kind == 'nic'").name) == ends and len(ends) == 6
    assert set(facts.host) == {"target", "initiator1", "initiator2"}


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        (
            "traddr=10.1.2.3,trsvcid=4420 10.1.2.3:4420.",
            "traddr=198.18.0.1,trsvcid=4420 198.18.0.1:4420.",
        ),
        (r"fd00\:\:1 fd00::1 [FD00:0::1]", "2001:db8::1 2001:db8::1 [2001:db8::1]"),
        ("addr fd00:0000:0000:0000:0000:0000:0000:0001:4420", "addr 2001:db8::1:4420"),
        (
            r"nqn.2020-01.com.a\\:b nqn.2020-01.com.a:b/x",
            "{0} {0}/x".format("nqn.2000-01.invalid.redacted.1"),
        ),
        ("in /srv/a/b.txt: aa:bb:cc:dd:ee:0f", "in /redacted/1: MAC01"),
        ("12340 at 12340.50 MiB/s", "SERIAL01 at 12340.50 MiB/s"),
        ("0000:00:04.0 0000.00.04.0 15:01:59 6.1.0 /dev/nvme0n1 ../scratch/0 127.0.0.1", None),
        ("percentile_list=1:5:10:20:30:40:50:60", None),
    ],
)
def test_each_thing_has_one_stand_in_however_it_is_spelt(text, redacted):
    words = Pseudonyms()
    words.learn("serial", "12340")
    assert words.in_data(text) == (redacted or text)


def test_a_bad_call_writes_nothing(out, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.tar\.gz"):
        pack(out, tmp_path / "plan.toml", redact=False)
    with pytest.raises(InputError, match="is no campaign"):
        pack(tmp_path, tmp_path / "sent.tar.gz", redact=False)
    assert not list(tmp_path.glob("*sent*"))
