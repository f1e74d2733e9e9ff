import gzip
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nvmelab
from nvmelab.model.errors import InputError
from tests.formats.made import START_S, job, report, sadf, sample, write

FAST, SLOW = {10_000: 9_000}, {100_000: 1_000}
RESULTS = ["iops", "bw_mibps", "lat_mean_us", "p50_us", "p99_us", "p99_9_us"]


def finding(data, check):
    return data.findings[data.findings["check"] == check].iloc[0]


BINS = st.dictionaries(st.sampled_from(range(1000, 9000, 500)), st.integers(1, 10**6), min_size=1)


@given(st.lists(BINS, min_size=2, max_size=4))
def test_splitting_a_run_among_jobs_or_initiators_changes_no_result(tmp_path_factory, shares):
    whole = {ns: sum(share.get(ns, 0) for share in shares) for share in shares for ns in share}
    files = {"whole": report(job(whole)), "jobs": report(*map(job, shares))}
    files |= {f"host-{number}": report(job(share)) for number, share in enumerate(shares)}
    points = nvmelab.load(
        write(tmp_path_factory.mktemp("split"), files), names="host-{host}"
    ).points
    first, *others = points[RESULTS].to_numpy().tolist()
    assert others == [pytest.approx(first)] * 2


def test_look_alikes_stay_apart_until_the_suggested_template_joins_them(tmp_path):
    for depth in (1, 8):
        for repeat, bins in enumerate((FAST, FAST, SLOW), start=1):
            text = report(job(bins, options={"iodepth": str(depth)}))
            write(tmp_path, {f"qd{depth}/try{repeat}.out": text})
    apart = nvmelab.load(tmp_path, names="none")
    assert apart.points["variant"].tolist() == ["1", "2", "3"] * 2
    template = re.search("--names '(.*?)'", finding(apart, "look-alike")["advice"])[1]
    joined = nvmelab.load(tmp_path, names=template)
    point = joined.points.iloc[0]
    assert joined.points["repeats"].tolist() == [3, 3]
    assert (point["iops"], point["iops_interval"]) == (pytest.approx(1900 / 3), "ci95")
    assert (point["p50_us"], point["p99_us"]) == (10, 100)
    assert point["p99_us_low"] < 100 < point["p99_us_high"]
    assert joined.findings.empty


def test_an_option_that_differs_becomes_a_factor(tmp_path):
    write(tmp_path, {"a": report(job(FAST, options={"hipri": ""})), "b": report(job(SLOW))})
    data = nvmelab.load(tmp_path, names="none")
    assert data.points["fio_hipri"].tolist() == ["1", "default"]
    assert data.findings.empty


def test_names_give_factors_but_do_not_overrule_the_file(tmp_path):
    write(tmp_path, {"iou_c_t_2_128k_5.10.txt.gz": gzip.compress(report(job(FAST)).encode())})
    data = nvmelab.load(tmp_path, names="{engine}_t_{initiator_cores}_{block_kib}_{kernel}.txt")
    columns = ["engine", "initiator_cores", "block_kib", "kernel"]
    assert data.points.iloc[0][columns].tolist() == ["iou_c", 2, 4, "5.10"]
    assert "stated 128" in finding(data, "factor-conflict")["message"]


@pytest.mark.parametrize("template", ["{repeat}.json", "*/{repeat}.json"])
def test_repeats_in_different_folders_are_not_pooled(tmp_path, template):
    write(tmp_path, {f"{drive}/{n}.json": report(job(FAST)) for drive in "ab" for n in (1, 2)})
    points = nvmelab.load(tmp_path, names=template).points
    assert points[["variant", "repeats"]].to_numpy().tolist() == [["a", 2], ["b", 2]]


def test_runs_appended_to_one_file_can_be_named_as_repeats(tmp_path):
    write(
        tmp_path,
        {"all.txt": "".join(report(job({1000: 10**n}), end_s=START_S + 60 * n) for n in (3, 4, 5))},
    )
    assert nvmelab.load(tmp_path, names="all.txt#{repeat}").points["repeats"].tolist() == [3]


def test_a_damaged_initiator_fails_its_run_and_no_other(tmp_path):
    files = {f"r{repeat}-{host}": report(job(FAST)) for repeat in (1, 2) for host in "ab"}
    files["r2-b"] = files["r2-b"][:300]
    data = nvmelab.load(write(tmp_path, files), names="r{repeat}-{host}")
    assert data.runs["status"].tolist() == ["ok", "failed"]
    assert data.points[["repeats", "iops", "initiators"]].to_numpy().tolist() == [[1, 1800, 2]]
    assert data.parts["host"].tolist() == ["a", "b"]


def test_bad_files_are_named_and_the_rest_loads(tmp_path):
    good = report(job(FAST))
    write(tmp_path, {"good": good, "cut": good[:200], "empty": "", "notes.txt": "Hello"})
    write(tmp_path, {os.fsdecode(b"caf\xe9"): report(job(FAST, error=5))})
    os.mkfifo(tmp_path / "pipe")
    before = sorted(tmp_path.iterdir())
    data = nvmelab.load(tmp_path)
    assert data.points.set_index("point")["repeats"].to_dict() == {"caf\\xe9": 0, "good": 1}
    assert data.points["iops"].count() == 1
    said = data.findings.set_index("where")["message"]
    causes = {"cut": "cut short", "empty": "empty", "notes.txt": "not output", "pipe": "regular"}
    assert all(cause in said[name] for name, cause in causes.items())
    assert sorted(tmp_path.iterdir()) == before


def test_a_folder_without_results_is_refused_with_the_causes(tmp_path):
    with pytest.raises(InputError, match=r"no results could be read\.\n  a: the file is empty"):
        nvmelab.load(write(tmp_path, {"a": ""}))


DESCRIPTION = """
Name = "study"
link_gbps = 100
caveats = "One run."
ignore = ["*.bak"]
[factors]
Transport = "RDMA"
[[files]]
names = "fio_{kind}.json"
cpu = "sar_{kind}.json"
initiator_cpu = "{host}_cpu_{kind}.json"
[[files]]
names = "perf_{jobs}.txt"
cpu = "sar_{jobs}.json"
factors = { pattern = "randread", iodepth = 32 }
"""


def test_description_ties_captures_to_runs(tmp_path):
    around = sadf([0] * 5 + [50] * 10 + [100] * 20, START_S - 5)
    files = {"dataset.toml": DESCRIPTION, "old.bak": report(job(SLOW))}
    files |= {"fio_x.json": report(job(FAST)), "sar_x.json": around}
    files |= {"a_cpu_x.json": around, "b_cpu_x.json": around}
    files |= {"perf_2.txt": sample("perf-17.txt"), "sar_2.json": sadf([0, 30, 50, 50, 50, 9, 0])}
    data = nvmelab.load(write(tmp_path, files))
    fio, perf = (row for _, row in data.points.iterrows())
    assert (data.name, data.caveats[0], fio["link_gbps"]) == ("study", "One run.", 100)
    assert "inferred" in data.caveats[1]
    cores = ["busy_cores", "busy_cores_of", "iops_per_core"]
    assert fio[[*cores, "initiator_busy_cores"]].tolist() == [2, "window", 450, 4]
    assert perf[[*cores, "queue_depth"]].tolist() == [2, "plateau", 200_000, 64]


def test_a_capture_is_a_row_of_its_own_unless_its_name_ties_it(tmp_path):
    write(tmp_path, {"perf_a": sample("perf-17.txt"), "cpu_a": sadf([0, 25, 25, 25, 25])})
    alone = nvmelab.load(tmp_path, names="none").points.iloc[1]
    assert alone[["busy_cores", "busy_cores_of"]].tolist() == [pytest.approx(0.8), "capture"]
    assert nvmelab.load(tmp_path, names="*_{case}").points["busy_cores"].tolist() == [1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nmaes = []", "Did you mean 'names'"),
        ('name = "../up"', "no slash"),
        ('names = ["{iops}.json"]', "not a factor"),
        ('names = ["{jobs.json"]', "brace"),
        ("[factors]\njobs = 'many'", "not a number"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"dataset.toml.*{cause}"):
        nvmelab.load(write(tmp_path, {"dataset.toml": text}))


def test_logs_alone_give_a_run(tmp_path):
    prefix = "randread-iodepth-8-numjobs-2"
    for number, (iops, lat_ns) in enumerate([(300, 1000), (100, 5000)], start=1):
        for kind, value in {"iops": iops, "bw": 4 * iops, "lat": lat_ns}.items():
            lines = f"1000, {value}, 0, 0\n2000, {value}, 0, 0\n"
            write(tmp_path, {f"{prefix}_{kind}.{number}.log": lines})
    data = nvmelab.load(tmp_path)
    columns = ["pattern", "block_kib", "iops", "lat_mean_us"]
    assert data.points[columns].to_numpy().tolist() == [["randread", 4, 400, 2]]
    assert data.timeline["iops"].tolist() == [400, 400]


def test_a_report_that_is_named_like_a_log_is_still_read(tmp_path):
    write(tmp_path, {"job.json": report(job(SLOW)), "job_lat.log": sample("fio-2.1.txt")})
    assert nvmelab.load(tmp_path).runs["source"].tolist() == ["job.json", "job_lat.log"]


def test_two_templates_do_not_share_repeats(tmp_path):
    write(tmp_path, {"old1": report(job(FAST)), "new2": report(job(SLOW))})
    points = nvmelab.load(tmp_path, names=["old{repeat}", "new{repeat}"]).points
    assert points["repeats"].tolist() == [1, 1]


def test_spdks_harness(tmp_path):
    stem = "4k_16_randread_m_100"
    files = {f"{stem}_2CPU.fio": "[a]\nfilename=A\nfilename=B\n[b]\nfilename=C\n"}
    files["nvmf_results.csv"] = f"Name,iops,avg_lat_us,p99_lat_us\n{stem},1000,55,55\n"
    for repeat in (1, 2):
        files[f"{stem}_2CPU_run_{repeat}_init1.json"] = report(job(FAST, histogram=False))
        files[f"{stem}_2CPU_run_{repeat}_init2.json"] = report(job(SLOW, histogram=False))
        files[f"{stem}_run_{repeat}_avg_DCMI.bmc.pm.txt"] = "250\n"
    files[f"{stem}_run_1_sar.txt"] = sample("sar-de.txt")
    files[f"{stem}_run_2_sarcpu_util.txt"] = "250.00"
    data = nvmelab.load(write(tmp_path, files))
    right = {"repeats": 2, "initiators": 2, "devices": 6, "queue_depth": 16, "initiator_cores": 4}
    right |= {"iops": 1000, "lat_mean_us": 19, "busy_cores": 2, "iops_per_watt": 4}
    assert data.points[list(right)].to_dict("records") == [right]
    both = "lat_mean_us 55 against 19; p99_us 55 against bounds of 10 to 100"
    assert data.findings["check"].tolist() == ["cpus-assumed", "harness-differs"]
    assert both in data.findings["message"][1]
    assert "nvmf_results.csv" in data.caveats[0]


def test_typed_numbers_are_imported_unless_described_as_published(tmp_path):
    write(tmp_path, {"in/t.csv": "iops,busy_cores\n1000,2.0\n", "about": 'origin = "published"'})
    assert nvmelab.load(tmp_path / "in").origin == "imported"
    point = nvmelab.load(tmp_path / "in", describe=tmp_path / "about").points.iloc[0]
    assert (point["origin"], point["iops_per_core"]) == ("published", 500)
    assert point["iops_per_core_low"] == 999.5 / 2.05


def test_typed_repeats_pool(tmp_path):
    write(tmp_path, {"t.csv": "jobs,repeat,iops\n1,1,90\n1,2,110\n2,1,200\n"})
    points = nvmelab.load(tmp_path).points
    assert points[["repeats", "iops", "iops_interval"]].to_numpy().tolist() == [
        [2, 100, "ci95"],
        [1, 200, "rounding"],
    ]


def test_typed_runs_whose_numbers_start_again_are_another_point(tmp_path):
    write(tmp_path, {"t.csv": "jobs,repeat,iops\n1,1,90\n1,2,110\n1,1,290\n1,2,310\n"})
    points = nvmelab.load(tmp_path).points
    assert points[["variant", "iops"]].to_numpy().tolist() == [["1", 100], ["2", 300]]


def test_jobs_that_share_a_log_are_added(tmp_path):
    lines = "".join(f"{second}000, {iops}, 0, 0\n" for iops in (300, 100) for second in (1, 2, 3))
    data = nvmelab.load(write(tmp_path, {"job_iops.log": lines}))
    assert data.points["iops"].tolist() == [400]
    assert finding(data, "lines-together")["severity"] == "warning"
    write(tmp_path, {"job.json": report(job(FAST), job(SLOW))})
    assert nvmelab.load(tmp_path).timeline["iops"].tolist() == [400] * 3


@pytest.mark.parametrize(("kind", "column"), [("iops", "iops"), ("bw", "bw_mibps")])
def test_old_logs_of_rates_are_not_taken_as_single_ios(tmp_path, kind, column):
    lines = "".join(f"{500 * window}, 2048, 0, 4096\n" for window in range(1, 5))
    points = nvmelab.load(write(tmp_path, {f"job_{kind}.log": lines})).points
    assert points[column].tolist() == [2048 if kind == "iops" else 2]


def test_logs_that_miss_a_job_are_named(tmp_path):
    names = ("job_iops.1.log", "job_iops.2.log", "job_bw.1.log")
    data = nvmelab.load(write(tmp_path, dict.fromkeys(names, "1000, 8, 0, 0\n")))
    assert "cover 1 of the 2 jobs" in finding(data, "damaged-file")["message"]


def test_bench_fios_nested_folders(tmp_path):
    for drive in ("sda", "sdb"):
        for folder, mode in {
            "4k": "randread",
            "randrw90/4k": "randrw",
            "4k/run-1": "write",
        }.items():
            logs = f"{drive}/{folder}/{mode}-iodepth-8-numjobs-1"
            options = {"rw": mode, "write_iops_log": f"out/{logs}"}
            made = job(
                {} if mode == "write" else FAST, {} if mode == "randread" else SLOW, options=options
            )
            files = {f"{drive}/{folder}/{mode}-8-1.json": report(made)}
            write(tmp_path, files | {f"{logs}_iops.1.log": "1000, 900, 0, 0\n"})
    data = nvmelab.load(tmp_path)
    assert sorted(data.points[["drive", "experiment", "read_pct"]].to_numpy().tolist()) == [
        [drive, *rest]
        for drive in ("sda", "sdb")
        for rest in (("preconditioning", 0), ("results", 90), ("results", 100))
    ]
    assert "setup" not in data.points and set(data.findings["check"]) == {"at-once"}
    assert len(data.timeline) == 6


def test_a_mix_has_the_latencies_of_each_direction(tmp_path):
    mixes = [job(FAST, {90_000: 1_000}), job(FAST, {110_000: 1_000})]
    write(tmp_path, {f"run{n}": report(mix) for n, mix in enumerate(mixes)})
    point = nvmelab.load(tmp_path, names="run{repeat}").points.iloc[0]
    names = ["read_lat_mean_us", "write_lat_mean_us", "read_p99_us", "write_p99_us"]
    assert point[names].tolist() == [10, 100, 10, 110]
    assert {point[f"{name}_interval"] for name in names} == {"ci95"}
    assert (
        nvmelab.load(write(tmp_path / "r", {"a": report(job(FAST))}))
        .points[names]
        .isna()
        .all(axis=None)
    )


def test_several_processes_give_the_same_table(tmp_path):
    files = {f"{n}.json": report(job({1000 * n: 1000 + n})) for n in range(1, 9)}
    write(tmp_path, files | {"7.json": "{ cut", "8.json": sample("perf-17.txt")})
    # In a process of its own, since one with other threads does not fork.
    script = (
        "import os, sys, nvmelab, nvmelab.datasets.imported.parallel as parallel\n"
        "parallel.FILES_PER_PROCESS, os.sched_getaffinity = 2, lambda _: {0, 1, 2}\n"
        "os.register_at_fork(after_in_parent=lambda: print('forked', file=sys.stderr))\n"
        "print(nvmelab.load(sys.argv[1]).runs.to_csv(), end='')"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert done.stdout == nvmelab.load(tmp_path).runs.to_csv()
    assert done.stderr == "forked\n" * 2


@pytest.mark.parametrize(
    ("size", "counted", "kib"),
    [
        ("4Ki", 4096, 4),
        ("4KiB", 4000, 3.90625),
        ("4KiB", 4096, 4),
        ("4k", 4300, 4),
        ("4k", 8192, 8),
    ],
)
def test_bytes_over_ios_decide_the_block_size(tmp_path, size, counted, kib):
    ran = job({100_000: 1000}, options={"bs": size})
    ran["read"]["bw_bytes"] = counted * ran["read"]["iops"]
    write(tmp_path, {"a.json": report(ran)})
    assert nvmelab.load(tmp_path).points["block_kib"].tolist() == [kib]


def test_the_mean_of_a_shown_size_and_hidden_ones_is_no_block_size(tmp_path):
    group = job({100_000: 1000}, options={"bs": "4k"}, job_runtime=20_000)
    group["read"]["bw_bytes"] *= 4
    assert nvmelab.load(write(tmp_path, {"a": report(group)})).points["block_kib"].isna().all()


@pytest.mark.parametrize(("lat_ns", "engine"), [(100_000, "psync"), (800_000, None)])
def test_an_unstated_engine_is_psync_only_if_nothing_queued(tmp_path, lat_ns, engine):
    ran = job({lat_ns: 100_000})
    del ran["job options"]["ioengine"]
    points = nvmelab.load(write(tmp_path, {"a.json": report(ran)})).points
    assert points["engine"].dropna().tolist() == ([engine] if engine else [])


def test_with_and_without_are_a_switch_of_the_next_word_and_pm_is_part_of_a_time(tmp_path):
    names = ["2022_03_04_07_58_PM/with_append.json", "2022_03_05_11_02_AM/with_append.json"]
    names += [name.replace("with", "without") for name in names]
    files = {name: report(job({100_000: 1000 * 2**n})) for n, name in enumerate(names)}
    data = nvmelab.load(write(tmp_path, files))
    assert {each.name for each in data.columns} == {"append", "date"}
