"""`nvmelab pack --redact` gives away nothing of a lab, and changes nothing that was measured."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import nvmelab
from nvmelab.analysis.setup_hosts import host_facts, settings_in_effect
from nvmelab.checks.findings import run_checks
from nvmelab.execution.share.archive import pack
from nvmelab.execution.share.redaction.known_text import is_known
from nvmelab.formats.sysstat.json_capture import read_sysstat_json
from nvmelab.model.repeats import repeats_in
from tests.execution.packing import files_in, same_results, unpack
from tests.execution.running import edit_json, write_toml
from tests.project.checkout import FORMAT_1, ROOT

SAMPLE = ROOT / "data/vm-sample"
MARK = "zqxj"
# Each is made of digits alone, so it could pass for a result.
ADDRESS, MAC, SERIAL = "203.0.113.77", "00-00-53-00-53-01", "731957319573195"
PRIVATE = f"{MARK} {ADDRESS} {MAC} {SERIAL}"


def redacted(campaign, folder, **options):
    pack(campaign, folder / "sent.tar.gz", redact=True, **options)
    return folder / "sent.tar.gz"


def leaks(archive, pattern):
    """Looks in the tar's headers too, and inside gzipped files."""
    inner = [gzip.decompress(data) for name, data in files_in(archive) if name.endswith(".gz")]
    text = b"\n".join([gzip.decompress(archive.read_bytes()), *inner]).decode("latin-1")
    return [text[max(0, hit.start() - 60) : hit.end()] for hit in re.finditer(pattern, text, re.I)]


def checks_of(data):
    found = [(each.check, each.severity, each.where) for each in run_checks(data)]
    return sorted(found), sorted(data.findings["check"])


def numbers_of(data):
    """Every number of every run, whatever the runs and their factors are called."""
    rows = data.runs.select_dtypes("number").fillna(-1).to_numpy().tolist()
    return sorted(map(sorted, rows))


def repeats_of(data):
    """Each point's runs, and which of them shared a round, whatever the rounds are called."""
    numbers = {}
    return [
        (each.runs, [numbers.setdefault(name, len(numbers)) for name in each.rounds])
        for each in map(repeats_in, data.points["run_values"])
    ]


def assert_same_campaign(sent, original):
    same_results(sent, original, but=["reason", "run_values"])
    assert repeats_of(sent) == repeats_of(original)
    assert checks_of(sent) == checks_of(original)
    assert (sent.title, sent.caveats) == (original.title, original.caveats)
    assert settings_in_effect(sent.stack).equals(settings_in_effect(original.stack))
    for host, facts in original.inventory.groupby("host"):
        had, has = host_facts(facts), host_facts(sent.inventory[sent.inventory["host"] == host])
        whole, kept = (set(each.pop("Kernel command line", "").split()) for each in (had, has))
        assert has == had and kept <= whole | {"(redacted)"}
    # A fact that the runners have gained needs a line in redaction/facts.py.
    for name in ("inventory", "stack", "counters"):
        had, has = (
            set(getattr(each, name)[["kind", "key"]].itertuples(index=False, name=None))
            for each in (original, sent)
        )
        assert {kind for kind, _ in had - has} <= {"uses", "nvmet"}, had - has
    assert sorted(sent.counters["value"]) == sorted(original.counters["value"])
    layers = [
        each.call_stacks.groupby(["point", "layer"])["samples"].sum() for each in (sent, original)
    ]
    assert layers[0].equals(layers[1])


@pytest.mark.parametrize("campaign", [FORMAT_1, SAMPLE], ids=lambda path: path.name)
def test_a_stored_campaign_keeps_its_results_checks_and_set_up(campaign, tmp_path):
    archive = redacted(campaign, tmp_path)
    sent, original = nvmelab.load(archive), nvmelab.load(campaign)
    assert_same_campaign(sent, original)
    fitted = "\n".join(original.campaigns[0].fitted)
    fitted = fitted.replace("EMULATED0", "SERIAL01").replace("EMULATED1", "SERIAL02")
    assert "\n".join(sent.campaigns[0].fitted) == fitted
    assert not leaks(archive, r"EMULATED\d|192\.0\.2\.|nqn\.2026|nqn\.2014|/opt/|/home/")
    rig, facts = sent.campaigns[0].rig, sent.inventory
    assert set(facts.query("kind == 'drive'").name) == {each.serial for each in rig.target.drives}
    ends = {end for link in rig.links for end in (link.target_address, link.initiator_address)}
    assert ends >= set(facts.query("kind == 'nic'").name) and len(ends) == 6


def test_a_fresh_campaign_keeps_them_too_and_can_be_shown_and_repeated(cli, out, tmp_path):
    for path in list(out.glob("*/*/here")) + list(out.glob("runs/*/*/here")):
        path.rename(path.with_name("target"))
    for path in (out / "campaign.json", *out.glob("runs/*/*/run.json")):
        path.write_text(path.read_text().replace('"here"', '"target"'))
    archive = redacted(out, tmp_path, keep_names=True)
    assert_same_campaign(nvmelab.load(archive), nvmelab.load(out))
    assert "complete, 2 of 2 runs" in cli("status", unpack(archive)).stdout
    assert cli("run", archive, "--out", "again", "--dry-run").returncode == 0


def test_what_dataset_toml_says_of_the_points_is_kept(out, tmp_path):
    about = {"title": MARK, "link_gbps": 0.001, "factors": {"site": MARK, "asset": int(SERIAL)}}
    write_toml(out / "dataset.toml", **about)
    archive = redacted(out, tmp_path)
    assert not leaks(archive, f"{MARK}|{SERIAL}")
    sent, original = nvmelab.load(archive), nvmelab.load(out)
    assert set(sent.points["link_gbps"]) == {0.001}
    assert len(sent.points.columns) == len(original.points.columns)


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Real fio runs, from a plan and a rig with the mark wherever they take the user's text."""
    home = tmp_path_factory.mktemp(MARK)
    (home / f"{MARK}.fio").write_text(f"; {MARK}\n[{MARK}-section]\nrw=randread\n")
    labels = {"fw": "1.2.3.4", "peer": ADDRESS, MARK: f"https://{MARK}.example/a@{MARK}"}
    labels["asset"] = int(SERIAL)
    tenants = {f"{MARK}-a": {"alone": False}, "bully": {"queue_depth": 2, "alone": False}}
    experiments = [
        {"name": f"{MARK}-tenants", "tenants": tenants, "labels": labels},
        {"name": f"{MARK}-job", "job_file": f"{MARK}.fio", "fio_options": {"description": MARK}},
    ]
    brief = {"runtime_s": 1, "ramp_s": 0, "repeats": 1}
    write_toml(home / f"{MARK}.toml", description=PRIVATE, **brief, experiment=experiments)
    host = {"name": MARK.upper(), "description": MARK, "path": [str(home)]}
    scratch = {"dir": str(home), "size_mib": 4}
    write_toml(home / f"{MARK}-rig.toml", description=MARK, target=host, scratch=scratch)
    command = ["run", f"{MARK}.toml", "--rig", f"{MARK}-rig.toml", "--out", MARK]
    state = {"NVMELAB_STATE_DIR": str(home / "state")}
    subprocess.run(
        [sys.executable, "-m", "nvmelab", *command], cwd=home, env=os.environ | state, check=True
    )
    return home / MARK


def test_no_text_of_a_users_plan_or_rig_is_packed(cli, marked, tmp_path):
    done = cli("pack", marked, "--out", "sent.tar.gz", "--redact")
    assert not leaks(tmp_path / "sent.tar.gz", f"{MARK}|{ADDRESS}|{MAC}|{SERIAL}")
    sent, original = nvmelab.load(tmp_path / "sent.tar.gz"), nvmelab.load(marked)
    original.runs.pop("asset")
    assert numbers_of(sent) == numbers_of(original) and set(sent.runs["status"]) == {"ok"}
    assert set(sent.points["fw"].dropna()) == {"1.2.3.4"}
    stand_in = re.search(rf"(\w+) for {MARK}-a\b", done.stderr)[1]
    assert set(sent.points["tenant"].dropna()) == {stand_in, "bully"}
    assert f"{stand_in} (4 KiB random read, depth 1)" in set(sent.points["neighbours"])
    assert all(name in done.stderr for name in ("plan/", "rig.toml", "steps.jsonl", "job.fio"))


def test_names_stay_if_the_user_says_so_and_the_lab_still_does_not(cli, marked, tmp_path):
    cli("pack", marked, "--out", "sent.tar.gz", "--redact", "--keep-names")
    sent = nvmelab.load(tmp_path / "sent.tar.gz")
    assert sent.points.drop(columns="dataset").equals(
        nvmelab.load(marked).points.drop(columns="dataset")
    )
    assert set(sent.inventory["host"]) == {"target"}
    assert not leaks(tmp_path / "sent.tar.gz", re.escape(str(marked.parent)))
    assert "--keep-names" in cli("pack", marked, "--out", "b.tar.gz", "--keep-names").stderr


def test_campaigns_that_differ_in_a_replaced_name_do_not_pool(out, tmp_path):
    for name in ("alpha", "beta"):
        shutil.copytree(out, tmp_path / name)
        for path in (
            tmp_path / name / "campaign.json",
            *tmp_path.glob(f"{name}/runs/*/*/run.json"),
        ):
            path.write_text(
                path.read_text().replace('"factors": {', f'"factors": {{"x": "{name}",')
            )
        pack(tmp_path / name, tmp_path / f"both/{name}.tar.gz", redact=True)
        unpack(tmp_path / f"both/{name}.tar.gz")
        (tmp_path / f"both/{name}.tar.gz").unlink()
    assert list(nvmelab.load(tmp_path / "both").points["repeats"]) == [2, 2]


# The fields that the manual says stay: what a product is, by its maker's word.
PRODUCTS = {"vendor", "model", "bios", "os", "kernel", "firmware", "version", "driver"}
# These have a fixed set of values, or name a folder, so the campaign would not load with others.
STRUCTURE = {"origin", "status", "role", "id", "point", "made_from", "name", "initiator"}


def with_marks(value, key=""):
    """Marks every text in a JSON value, and gives each table fields that nobody knows."""
    if isinstance(value, dict):
        unknown = {} if key in ("hosts", "tenants") else {f"{MARK}_number": 1, "unknown": PRIVATE}
        return {name: with_marks(each, name) for name, each in value.items()} | unknown
    if isinstance(value, list):
        return [with_marks(each, key) for each in value]
    return f"{value} {PRIVATE}" if isinstance(value, str) and key not in STRUCTURE else value


def marked_text(name, text):
    if name.endswith(".json") and text.startswith("{"):
        return json.dumps(with_marks(json.loads(text)), indent=1)
    lines = text.splitlines()[:200]
    if name.endswith(".jsonl"):
        return "".join(json.dumps(with_marks(json.loads(line))) + "\n" for line in lines)
    extra = [PRIVATE, ADDRESS, MAC, f"{MARK}\t{MARK}\t{MARK}\t{MARK}", f"system\t\t{MARK}\t1"]
    for line in lines:
        fields = line.split("\t")
        if len(fields) == 4:
            extra.append("\t".join([fields[0], PRIVATE, *fields[2:]]))
            extra.append("\t".join([*fields[:2], PRIVATE, fields[3]]))
        if len(fields) != 4 or fields[2] not in PRODUCTS:
            extra += [f"{line} {PRIVATE}", f"{PRIVATE} {line}"]
    return "\n".join([*lines, *extra, ""])


def test_a_mark_in_every_text_of_every_kind_of_file_is_nowhere_in_the_archive(tmp_path):
    campaign = tmp_path / "campaign"
    one_of_each = {path.name: path for path in sorted(SAMPLE.glob("runs/*/*/*/*"))}
    runs = {path.parents[1] for path in one_of_each.values()}
    for path in filter(lambda path: path.is_file(), SAMPLE.rglob("*")):
        name = path.relative_to(SAMPLE)
        if name.parts[0] == "steps" or (name.parts[0] == "runs" and not runs & {*path.parents}):
            continue
        copy = campaign / str(name).replace("initiator1", MARK)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".gz":
            stacks = f"{MARK};{MARK}`{MARK};schedule_[k] 5\n".encode()
            copy.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()) + stacks))
        else:
            copy.write_text(marked_text(path.name, path.read_text().replace("initiator1", MARK)))

    def as_a_lab(record):
        places = {"ssh": f"{MARK}@{MARK}", "hostnqn": MARK, "spdk_dir": MARK, "cores": MAC}
        record["rig"]["target"] |= places | {"spdk_fio": MARK, "path": [MARK]}
        record["rig"]["target"]["drives"][0] |= {"model": MARK, "serial": SERIAL}
        record["rig"] |= {"name": MARK, "ssh_config": MARK, "builds": {MARK: MARK}}
        record["rig"]["external"] = {"namespaces": [{"nqn": MARK, "id": MAC}], "secret_file": MARK}
        record["points"][0]["settings"]["labels"] = {"a": ADDRESS, "b": MAC, "c": SERIAL}
        record["points"][0]["settings"]["connect_options"] = {"a": ADDRESS, "b": MAC, "c": SERIAL}

    edit_json(campaign / "campaign.json", as_a_lab)
    run = next(campaign.glob("runs/*/1-1"))
    shutil.copytree(run, run.with_name(f"1-1 {MARK}"))
    shutil.copytree(run, campaign / "runs" / MARK / "1-1")
    for name in ("power.tsv", f"{MARK}.tsv", f"second_iops.{MARK}.log", f"{MARK}.folded.gz"):
        (run / "target" / name).write_text(f"1.5\t{MARK}\twatts\t200\t0\n")
    archive = redacted(campaign, tmp_path)
    assert not leaks(archive, f"{MARK}|{ADDRESS}|{MAC}|{SERIAL}")
    packed = {name.rpartition("/")[2] for name, _ in files_in(archive)}
    assert packed > {"fio.json", "perf.txt", "sar.json", "kernel.log", "cpu-clock.folded.gz"}


def test_damage_and_trouble_are_still_found(out, tmp_path):
    first, second = sorted(out.glob("runs/*/*/here"))
    (first / "fio.json").write_text((first / "fio.json").read_text()[:900])
    (second / "sar.json").write_text(MARK)
    (second / "second_iops.1.log").write_text(f"1000, 5, 0, 0, 0\n{MARK}\n")
    trouble = ["nvme_tcp: {}: resetting", "{} I/O error", "Call Trace:{}", "{} soft lockup", "{}"]
    log = "".join(f"<6>[ 1.000000] {line.format(MARK)}\n" for line in trouble)
    (second / "kernel.log").write_text(f"{log}<3>[ 2.000000] {MARK}\n")
    archive = redacted(out, tmp_path)
    assert not leaks(archive, MARK)
    sent, original = nvmelab.load(archive), nvmelab.load(out)
    assert numbers_of(sent) == numbers_of(original)
    assert list(sent.findings["check"]) == list(original.findings["check"]) == ["damaged-file"] * 3
    (errors,) = (each for each in run_checks(sent) if each.check == "kernel-errors")
    assert "Errors in the kernel's log: 5." in errors.message


def test_the_names_in_shipped_plans_are_known_to_be_safe():
    for path in (ROOT / "runners/plans").glob("*.toml"):
        plan = tomllib.loads(path.read_text())
        names = [path.stem, plan["description"], *(e["name"] for e in plan.get("experiment", ()))]
        assert [name for name in names if not is_known(name)] == [], "Add it to known_text.toml."


def test_a_sar_file_beyond_the_limit_on_other_files_keeps_its_cpu_use(out, tmp_path, monkeypatch):
    path = next(out.glob("runs/*/1-1/here/sar.json"))
    path.write_text(path.read_text() + " \n" * 100_000)
    with monkeypatch.context() as patch:
        patch.setattr("nvmelab.formats.files.MAX_FILE_BYTES", 200_000)
        patch.setattr("nvmelab.datasets.campaign.cpu_pieces.LARGE_BYTES", 1000)
        patch.setattr("nvmelab.datasets.campaign.cpu_pieces.PIECE_BYTES", 1000)
        sent = unpack(redacted(out, tmp_path))
    copy = next(sent.glob("runs/*/1-1/target/sar.json"))
    assert read_sysstat_json(copy.read_text()) == read_sysstat_json(path.read_text())
    assert "nodename" not in copy.read_text()
