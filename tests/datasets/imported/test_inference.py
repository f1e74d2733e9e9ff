"""What `names="auto"` makes of a folder."""

import itertools
import random

import pandas as pd
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import nvmelab
from nvmelab.cli.describe import describe
from nvmelab.model.columns import factors_among
from nvmelab.model.declarations import own_columns
from tests.formats.made import START_S, job, report, sadf, sample, write

STATED = {"queue_depth", "iodepth", "jobs", "block_kib", "pattern", "read_pct"}


class Runs:
    """Reports of runs that follow each other, with IOPS that differ by a percent or two."""

    def __init__(self):
        self.end_s, self.noise = START_S, random.Random(1)

    def __call__(self, iops=1000, wait_s=12, **options):
        self.end_s += wait_s
        ios = round(10 * iops * self.noise.uniform(0.98, 1.02))
        stated = {name: str(value) for name, value in options.items()}
        return report(job({10_000: ios}, options=stated), end_s=self.end_s)


@pytest.fixture
def run():
    return Runs()


def auto(folder, files):
    """Also holds `describe` to the same table."""
    data = nvmelab.load(write(folder / "in", files), names="auto")
    app = typer.Typer()
    app.command()(describe)
    (folder / "about").write_text(CliRunner().invoke(app, [str(folder / "in")]).stdout)
    described = nvmelab.load(folder / "in", describe=folder / "about")
    pd.testing.assert_frame_equal(described.points, data.points)
    assert not {"ambiguous-template", "unused-template"} & set(described.findings["check"])
    return data


def varied(data):
    """Each factor that the paths gave, with its values."""
    points = data.points
    return {
        name: sorted(set(points[name].dropna()))
        for name in factors_among(points, own_columns(points))
        if name not in STATED and points[name].nunique(dropna=False) > 1
    }


@pytest.mark.parametrize(
    ("template", "values", "found"),
    [
        ("{0}/qd{1}.json", ["tcp", "RoCE", "local"], {"transport": ["pcie", "rdma", "tcp"]}),
        ("{0}/qd{1}.json", ["tcp", "nfs", "local"], {"protocol": ["local", "nfs", "tcp"]}),
        ("{0}_{1}.json", ["spdk", "kernel"], {"target": ["kernel", "spdk"]}),
        ("{0}_{1}.json", ["vhost", "kernel"], {"case": ["kernel", "vhost"]}),
        ("kernel-{0}/{1}.json", ["5.10", "6.1"], {"kernel": ["5.10", "6.1"]}),
        ("x_{0}_q{1}", ["mq-deadline", "none"], {"scheduler": ["mq-deadline", "none"]}),
        ("lbaf{0}/4096bs/{1}.json", [0, 1], {"lbaf": [0, 1]}),
        ("pool_size={0}/depth={1}/out", [1, 2], {"pool_size": [1, 2]}),
        ("mode={0},qd={1}.log", ["a_b", "c"], {"mode": ["a_b", "c"]}),
        ("target={0}_qd{1}.json", ["kernel", "spdk"], {"target": ["kernel", "spdk"]}),
        ("drive={0}_randread_{1}", ["sn_850", "pm_9"], {"drive": ["pm_9", "sn_850"]}),
        ("{0}/qd{1}", ["nvme-tcp", "nvme-fc"], {"protocol": ["nvme-fc", "nvme-tcp"]}),
        ("fw_{0}/qd{1}", ["GDC53Q", "GDC56Q"], {"firmware": ["GDC53Q", "GDC56Q"]}),
        ("cache={0}/qd{1}", ["none", "writeback"], {"cache": ["none", "writeback"]}),
        ("limit={0}/qd{1}", ["none", "100"], {"limit": ["100", "none"]}),
        ("{0}-4k-{1}.txt", ["nvme0n1", "nvme1n1"], {"drive": ["nvme0n1", "nvme1n1"]}),
        ("{0}_qd{1}", ["samsung_980_pro", "wd"], {"drive": ["samsung_980_pro", "wd"]}),
        ("rr_qd{1}{0}.json", ["", "_poll"], {"polling": ["plain", "poll"]}),
        ("{0}/qd{1}", ["old", "new/extra"], {"setup": ["new", "old"], "setup_2": ["extra"]}),
        ("{0}/qd{1}", ["2024-01-05", "2024-02-01"], {"date": ["2024-01-05", "2024-02-01"]}),
        ("{0}/qd{1}", ["raid0", "raid10", "one"], {"setup": ["one", "raid0", "raid10"]}),
        ("{0}/qd{1}", ["xfs", "ext4", "raw"], {"filesystem": ["ext4", "raw", "xfs"]}),
        ("{0}_result/qd{1}", ["nvme_local", "nvmf_tcp"], {"transport": ["pcie", "tcp"]}),
        ("qd{1}{0}.txt", ["", "_node1"], {"case": ["node1", "plain"]}),
        ("digest_{0}/qd{1}", ["on", "off"], {"digest": ["off", "on"]}),
        ("wait_{0}/qd{1}", ["0", "500us", "2ms"], {"wait_us": [0, 500, 2000]}),
        ("{0}/qd{1}", ["a{b}", "ü *"], {"setup": ["a{b", "ü"]}),
    ],
)
def test_factors_get_readable_names(tmp_path, run, template, values, found):
    grid = list(itertools.product(values, (1, 4, 16)))[:-1]
    files = {template.format(value, depth): run(iodepth=depth) for value, depth in grid}
    data = auto(tmp_path, files)
    assert varied(data) == found
    assert data.points["repeats"].tolist() == [1] * len(grid)
    (note,) = data.findings.itertuples()
    assert (note.check, note.severity) == ("inferred", "note")
    assert all(name in note.message for name in found)


def test_words_that_change_separately_are_two_factors(tmp_path, run):
    names = [f"{drive}_{fs}" for drive in ("intel_p4510", "wd") for fs in ("xfs", "ext4")]
    data = auto(tmp_path, {name: run() for name in names})
    assert varied(data) == {"drive": ["intel_p4510", "wd"], "filesystem": ["ext4", "xfs"]}


@pytest.mark.parametrize(
    "name", ["{n:02}_qd{depth}", "test{n}", "run_20250304-10{n:02}00", "{depth}"]
)
def test_serial_numbers_and_times_do_not_tear_a_curve(tmp_path, run, name):
    depths = enumerate((1, 4, 16, 64), start=1)
    data = auto(tmp_path, {name.format(n=n, depth=d): run(iodepth=d) for n, d in depths})
    assert varied(data) == {}
    assert data.findings.empty


def test_names_give_what_perf_does_not_print(tmp_path):
    text = sample("perf-17.txt")
    files = {"randread_4k_qd8.txt": text, "randread_4k_qd32.txt": text.replace(".00 ", ".50 ")}
    points = auto(tmp_path, files).points
    assert points[["pattern", "iodepth"]].to_numpy().tolist() == [["randread", 8], ["randread", 32]]


def test_job_names_tell_the_runs_of_one_file_apart(tmp_path, run):
    def both(depth):
        return "".join(run(iodepth=depth).replace('"job"', f'"{n}"') for n in ("fuse", "kern"))

    assert varied(auto(tmp_path, {f"qd{d}": both(d) for d in (1, 4)})) == {"job": ["fuse", "kern"]}


def numbered(run, name="qd{depth}.json.{n}", numbers=(1, 2, 3), **each):
    """`each` gives an argument of the run for each number."""
    return {
        name.format(depth=depth, n=n): run(iodepth=depth, **{k: v[at] for k, v in each.items()})
        for depth in (4, 8, 16, 32)
        for at, n in enumerate(numbers)
    }


@pytest.mark.parametrize(
    ("how", "repeats"),
    [
        ({}, 3),
        ({"name": "rep_{n}/qd{depth}", "iops": (1000, 2000, 500)}, 3),
        ({"name": "qd{depth}_round{n}"}, 3),
        ({"name": "mode=fast_{depth}_run{n}.json"}, 3),
        ({"name": "qd{depth}_mode=fast_{n}.json"}, 3),
        ({"numbers": (1, 2, 4)}, 1),
        ({"name": "qd{depth}_slot{n}"}, 1),
        ({"iops": (1000, 1060, 1120)}, 1),
        ({"iops": (1000, 2000, 3000)}, 1),
        ({"filename": ("/dev/a", "/dev/b", "/dev/c")}, 1),
        ({"wait_s": (0, 0, 0)}, 1),
    ],
)
def test_repeats_are_pooled_only_on_evidence(tmp_path, run, how, repeats):
    points = auto(tmp_path, numbered(run, **how)).points
    assert set(points["repeats"]) == {repeats}
    assert points["initiators"].isna().all()
    assert "variant" not in points


@pytest.mark.parametrize(
    ("name", "waits_s", "initiators"),
    [
        ("qd{depth}_client{n}", (12, 0, 1), 3),
        ("qd{depth}_{n}", (12, 0, 1), 3),
        ("qd{depth}_client{n}", (12, 12, 12), 1),
        ("qd{depth}_disk{n}", (12, 0, 1), 1),
    ],
)
def test_initiators_are_summed_only_if_they_ran_together(tmp_path, run, name, waits_s, initiators):
    points = auto(tmp_path, numbered(run, name, wait_s=waits_s)).points
    assert points["iops"].tolist() == pytest.approx([1000 * initiators] * (12 // initiators), 0.02)


@pytest.mark.parametrize(("waits_s", "initiators"), [((12, 0, 1), 3), ((12, 12, 12), 1)])
def test_hosts_need_not_count_from_one(tmp_path, run, waits_s, initiators):
    points = auto(tmp_path, numbered(run, "qd{depth}_node{n}", (11, 12, 14), wait_s=waits_s)).points
    assert points["iops"].tolist() == pytest.approx([1000 * initiators] * (12 // initiators), 0.02)


@pytest.mark.parametrize("mark", ["20250304-10{n:02}00", "{n:03}", "{pid}"])
@pytest.mark.parametrize(("rates", "repeats"), [((1000,) * 3, 3), ((1000, 2000, 3000), 1)])
def test_runs_with_their_own_times_make_whole_curves(tmp_path, run, mark, rates, repeats):
    grid = enumerate(itertools.product(("tcp", "rdma"), (1, 4, 16), rates), start=1)
    files = {
        f"{fabric}_qd{depth}_{mark.format(n=n, pid=4000 + 37 * n)}.json": run(iops, iodepth=depth)
        for n, (fabric, depth, iops) in grid
    }
    data = auto(tmp_path, files)
    assert set(data.points["repeats"]) == {repeats}
    assert set(varied(data)) == ({"transport"} if repeats > 1 else {"transport", "variant"})
    assert set(data.points.groupby(list(varied(data))).size()) == {3}


def test_a_size_after_a_count_of_jobs_is_a_factor_of_its_own(tmp_path, run):
    grid = itertools.product(("1_job", "2_jobs", "4_jobs"), ("", "_5g"))
    files = {f"small_{jobs}{size}.json": run(numjobs=jobs[0]) for jobs, size in grid}
    assert varied(auto(tmp_path, files)) == {"case": ["5g", "plain"]}


def test_a_count_of_jobs_is_no_repeat(tmp_path, run):
    files = {f"read-{n}.json": run(numjobs=n) for n in (1, 2, 3)}
    assert auto(tmp_path, files).points[["jobs", "repeats"]].to_numpy().tolist() == [
        [n, 1] for n in (1, 2, 3)
    ]


def test_captures_find_their_runs_a_folder_away(tmp_path, run):
    files = {f"fio/read_{name}.json": run(iodepth=4) for name in ("bfq", "kyber", "none")}
    files |= {"cpu/sar_bfq.json": sadf([25] * 4, 0), "cpu/sar_kyber.json": sadf([50] * 4, 0)}
    files |= {"cpu/sar_client_kyber.json": sadf([75] * 4, 0), "cpu/sar_idle.json": sadf([1] * 4, 0)}
    data = auto(tmp_path, files)
    cores = data.points[["busy_cores", "initiator_busy_cores"]].fillna(0)
    assert cores.to_numpy().tolist() == [[1, 0], [2, 3], [0, 0]]
    assert data.findings.set_index("check").loc["lone-capture", "where"] == "cpu/sar_idle.json"


def test_one_long_capture_is_cut_to_each_run(tmp_path, run):
    files = {f"qd{depth}.json": run(iodepth=depth) for depth in (1, 4)}
    files["sar.json"] = sadf([25] * 12 + [50] * 12)
    assert auto(tmp_path, files).points["busy_cores"].tolist() == [1, 2]


def test_studies_that_are_named_in_their_own_ways_are_experiments(tmp_path, run):
    files = {f"depth/qd{n}.json": run(iodepth=n) for n in (1, 2, 4, 8)}
    files |= {f"scale/raw/{n}jobs.json": run(numjobs=n) for n in (1, 2, 4, 8)}
    files |= {f"tune/sched_{name}_1.txt": run() for name in ("bfq", "kyber", "none", "cfq")}
    data = auto(tmp_path, files)
    assert data.points["experiment"].value_counts().to_dict() == {"depth": 4, "scale": 4, "tune": 4}
    assert list(varied(data)) == ["scheduler"]


def test_the_users_own_description_wins(tmp_path, run):
    files = {f"local/{name}_qd4": run(iodepth=4) for name in ("old", "new")}
    files["dataset.toml"] = 'names = "{firmware}_qd*"\n[factors]\ntransport = "tcp"\n'
    data = auto(tmp_path, files)
    assert varied(data) == {"firmware": ["new", "old"]}
    assert set(data.points["transport"]) == {"tcp"}


def test_a_template_that_fits_in_two_ways_is_named(tmp_path, run):
    write(tmp_path, {"io_uring_none.json": run()})
    (finding,) = nvmelab.load(tmp_path, names="{api}_{scheduler}.json").findings.itertuples()
    assert finding.check == "ambiguous-template"
    assert "api=io, scheduler=uring_none, which is used, or api=io_uring" in finding.message


def test_a_variant_is_the_same_along_a_curve(tmp_path, run):
    jobs = [("a", 1), ("a", 2), ("a", 9), ("b", 1), ("b", 2)]
    files = {f"{host}/jobs={n}/log.{r}": run(numjobs=n) for host, n in jobs for r in (1, 2)}
    data = nvmelab.load(write(tmp_path, files), names="none")
    curves = data.points.groupby("variant")["jobs"].agg(list).to_dict()
    assert curves == {"a 1": [1, 2, 9], "a 2": [1, 2, 9], "b 1": [1, 2], "b 2": [1, 2]}
    assert "'{setup}/jobs={jobs}/log.{repeat}'" in data.findings["advice"][0]


WORDS = st.sampled_from(
    [*"_-./=:#* ", "/", "_", "1", "2", "16", "4k", "qd", "run", "tcp", "read", "a", "Zx", "é", "٣"]
)


@settings(max_examples=30)
@given(st.sets(st.lists(WORDS, max_size=7).map("".join), min_size=1, max_size=6))
def test_no_names_lose_a_run_or_join_points_unless_they_say_so(tmp_path_factory, names):
    run = Runs()
    paths = sorted({"/".join(f"x{part}" for part in name.split("/")) + ".json" for name in names})
    files = {path: run(iops=1000 * 2**n) for n, path in enumerate(paths)}
    data = auto(tmp_path_factory.mktemp("names"), files)
    assert sorted(data.runs["source"]) == paths
    assert not data.points.duplicated([*factors_among(data.points), "experiment"]).any()
    assert len(data.points) == len(paths) or any("run" in path for path in paths)


def test_the_subject_of_a_study_is_not_its_target(tmp_path, run):
    files = {f"spdk_study/qd{depth}": run(iodepth=depth) for depth in (1, 4)}
    assert auto(tmp_path, files).points["target"].isna().all()


def test_tables_take_factors_from_their_names(tmp_path):
    files = {
        f"{name}.csv": f"qd,iops\n1,{n}00\n4,{n}900\n" for n, name in ((1, "tcp"), (2, "rdma"))
    }
    points = auto(tmp_path, files).points
    assert points["transport"].tolist() == ["rdma", "rdma", "tcp", "tcp"]


def test_folders_of_spdks_harness_keep_their_own_rules(tmp_path, run):
    names = itertools.product(("tcp", "rdma"), (16, 64), (1, 2), "ab")
    files = {f"{t}/4k_{qd}_randread_m_100_run_{r}_{host}.json": run() for t, qd, r, host in names}
    data = auto(tmp_path, files)
    assert varied(data) == {"transport": ["rdma", "tcp"]}
    assert data.points[["repeats", "initiators"]].to_numpy().tolist() == [[2, 2]] * 4


def test_bench_fios_runs_that_fill_a_drive_are_no_repeats(tmp_path, run):
    files = {}
    for drive, folder in itertools.product(("sda", "sdb"), ("4k", "4k/run-1", "4k/run-2")):
        logs = f"out/{drive}/{folder}/randread-iodepth-8-numjobs-1"
        files[f"{drive}/{folder}/randread-8-1.json"] = run(write_iops_log=logs)
    data = auto(tmp_path, files)
    assert varied(data) == {"drive": ["sda", "sdb"], "run": [1, 2]}
    assert set(data.points["repeats"]) == {1}


def test_a_damaged_initiator_fails_its_inferred_run(tmp_path, run):
    files = numbered(run, "qd{depth}_client{n}", wait_s=(12, 0, 1))
    files["qd8_client2"] = files["qd8_client2"][:200]
    assert auto(tmp_path, files).runs["status"].value_counts().to_dict() == {"ok": 3, "failed": 1}


@pytest.mark.parametrize("odd", ["\x1b", "\x1b[31m", "\x01", "\x7f", "\x9b", "\n", '"'])
def test_describe_writes_what_it_reads_whatever_a_name_holds(tmp_path, run, odd):
    names = [f"{drive}{odd}_qd{depth}.json" for drive in "ab" for depth in (1, 2)]
    auto(tmp_path, {name: run() for name in (*names, f"other{odd}.json")})
    assert (tmp_path / "about").read_text().replace("\n", "").isprintable()
