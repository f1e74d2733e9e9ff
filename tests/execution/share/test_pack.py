"""What `nvmelab pack` puts in an archive, and where it may write one."""

import shutil
import subprocess

import pytest

import nvmelab
from nvmelab.execution.share.archive import pack
from nvmelab.model.errors import InputError
from tests.execution.packing import files_in, same_results, unpack
from tests.project.checkout import FORMAT_1, ROOT

KEY = "DHHC-1:00:" + "Q" * 48 + ":"


@pytest.mark.parametrize(
    "campaign", [FORMAT_1, ROOT / "data/vm-sample"], ids=lambda path: path.name
)
def test_every_file_that_nvmelab_wrote_is_packed_as_it_is(campaign, tmp_path):
    assert pack(campaign, tmp_path / "sent.tar.gz", redact=False).left_out == []
    sent = unpack(tmp_path / "sent.tar.gz")
    assert subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=sent).returncode == 0
    compared = subprocess.run(["diff", "-rq", campaign, sent], capture_output=True, text=True)
    assert compared.stdout == f"Only in {sent}: SHA256SUMS\n"


def test_an_archive_loads_as_it_is_with_its_description(out, tmp_path):
    (out / "dataset.toml").write_text('title = "Ours"\nfactors = { site = "north" }\n')
    pack(out, tmp_path / "sent.tar.gz", redact=False)
    sent = nvmelab.load(tmp_path / "sent.tar.gz")
    same_results(sent, nvmelab.load(out))
    assert sent.title == "Ours"


@pytest.mark.parametrize("flags", [(), ("--redact",)])
def test_a_key_file_is_left_out_wherever_it_lies_and_is_named(cli, out, tmp_path, flags):
    host = next(out.glob("runs/*/1-1/here"))
    (out / "plan/bmc.toml").write_text("password = 'QQQQ'")
    keys = [out / "host.key", out / "plan/id_ed25519", host / "psk.txt", host.parent / "key.json"]
    for path in keys:
        path.write_text("QQQQ, a key in no form that could be recognised")
    (host / "kernel.log").unlink(missing_ok=True)
    (host / "kernel.log").symlink_to(keys[0])
    done = cli("pack", out, "--out", "sent.tar.gz", *flags)
    assert done.returncode == 0
    assert not [name for name, data in files_in(tmp_path / "sent.tar.gz") if b"QQQQ" in data]
    for path in (*keys, host / "kernel.log"):
        assert str(path.relative_to(out)) in done.stderr
    assert ("plan/" if flags else "plan/bmc.toml") in done.stderr


def test_a_key_that_was_put_into_a_file_of_ours_is_hidden(out, tmp_path):
    (out / "console.log").write_text(f"invalid key {KEY}\n")
    plan = "include = ['quick']\n[connect_options]\ndhchap_secret = 'QQQQQQQQ'\n"
    (out / "plan/later.toml").write_text(plan)
    (out / "plan/notes.toml").write_text("This is no plan, so it was not stored by us: QQQQ")
    (out / "dataset.toml").write_text(f"# {KEY}\n")
    assert pack(out, tmp_path / "sent.tar.gz", redact=False).left_out == ["plan/notes.toml"]
    files = dict(files_in(tmp_path / "sent.tar.gz"))
    assert files["sent/console.log"] == b"invalid key (hidden)\n"
    assert not [name for name, data in files.items() if b"QQQQ" in data]


def test_only_an_unchanged_archive_of_ours_is_replaced(out, tmp_path):
    sent = tmp_path / "sent.tar.gz"
    subprocess.run(["tar", "-czf", sent, "-C", tmp_path, "plan.toml"], check=True)
    theirs = sent.read_bytes()
    with pytest.raises(InputError, match="nvmelab did not make it"):
        pack(out, sent, redact=False)
    assert sent.read_bytes() == theirs
    sent.unlink()
    pack(out, sent, redact=False)
    pack(out, sent, redact=True)
    assert "sent/rig.toml" not in dict(files_in(sent))


def test_an_archive_in_the_campaigns_folder_does_not_hold_itself(out):
    for _ in range(2):
        assert pack(out, out / "sent.tar.gz", redact=False).left_out == []


def test_a_change_since_packing_is_found(cli, out, tmp_path):
    assert cli("pack", out, "--out", "sent.tar.gz").stdout == "sent.tar.gz\n"
    sent = unpack(tmp_path / "sent.tar.gz")
    assert "checksum" not in set(nvmelab.load(sent).findings.check)
    report = next(sent.glob("runs/*/1-1/here/fio.json"))
    report.write_text(report.read_text().replace('"iops" : ', '"iops" : 9', 1))
    shutil.rmtree(next(sent.glob("runs/*/2-1")))
    (found,) = nvmelab.load(sent).findings.query("check == 'checksum'").itertuples()
    assert found.where.endswith("1-1/here/fio.json") and "more files" in found.message


def test_a_bad_call_writes_nothing(out, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.tar\.gz"):
        pack(out, tmp_path / "plan.toml", redact=False)
    with pytest.raises(InputError, match="is no campaign"):
        pack(tmp_path, tmp_path / "sent.tar.gz", redact=False)
    assert not list(tmp_path.glob("*sent*"))
