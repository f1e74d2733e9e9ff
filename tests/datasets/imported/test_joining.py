"""Which runs are one point: those appended to a file, pasted under headings, or in rounds."""

import json
from datetime import UTC, datetime

import pytest

import nvmelab
from nvmelab.model.factors import factors_of
from tests.formats.made import START_S, job, report, write

SETTLING = (1178, 648, 435, 439, 400, 378, 435)


def json_run(iops, at, **options):
    return report(job({10_000: 10 * iops}, options=options), end_s=START_S + at)


def text_run(iops, at, *, name="t", rw="randread", depth=8, disk="sda", whole=True):
    """Ten seconds of 4 KiB I/O, as fio prints it."""
    time = datetime.fromtimestamp(START_S + at, UTC).ctime()
    sizes = "(R) 4096B-4096B, (W) 4096B-4096B, (T) 4096B-4096B"
    head = (
        f"{name}: (g=0): rw={rw}, bs={sizes}, ioengine=libaio, iodepth={depth}\n"
        "fio-3.41\nStarting 1 process\n\n"
    )
    body = (
        f"{name}: (groupid=0, jobs=1): err= 0: pid={1000 + at + iops}: {time}\n"
        f"  {rw.removeprefix('rand')}: IOPS={iops}, BW={4 * iops}KiB/s ({4 * iops}kB/s)"
        f"({40 * iops}KiB/10000msec)\n"
        f"     lat (usec): min=1, max=9000, avg={depth * 1e6 / iops:.2f}, stdev=1.00\n"
        "  IO depths    : 1=0.1%, 2=0.1%, 4=0.1%, 8=99.7%, 16=0.0%, 32=0.0%, >=64=0.0%\n\n"
    )
    foot = (
        "Run status group 0 (all jobs):\n   READ: bw=1KiB/s\n\nDisk stats (read/write):\n"
        f"  {disk}: ios={10 * iops}/{10 * iops}, merge=0/0, ticks=1/1, in_queue=2, util=99.00%\n"
    )
    return head + body + foot if whole else body


def in_turn(rates, run=json_run, **options):
    return [run(iops, 20 * n, **options) for n, iops in enumerate(rates, start=1)]


def table(folder, text, *columns, **options):
    points = nvmelab.load(write(folder, {"all.md": text}), **options).points
    return points[[*columns, "repeats", "iops"]].round().to_numpy().tolist()


@pytest.mark.parametrize("names", [None, "none"])
@pytest.mark.parametrize("run", [json_run, text_run])
def test_one_command_appended_again_and_again_is_repeats(tmp_path, run, names):
    text = "".join(in_turn((900, 1100, 940, 1060), run))
    assert table(tmp_path, text, names=names) == [[4, 1000]]


def test_each_workload_of_a_loop_has_its_own_repeats_in_each_folder(tmp_path):
    files = {
        f"tier-{drive}-1/all.txt": "".join(
            text_run(base * depth + noise, 100 * n + depth * 11, depth=depth)
            for n, noise in enumerate((0, 9, -9))
            for depth in (1, 4)
        )
        for drive, base in (("hdd", 100), ("ssd", 900))
    }
    points = nvmelab.load(write(tmp_path, files)).points
    assert points[["drive", "iodepth", "repeats", "iops"]].to_numpy().tolist() == [
        ["hdd", 1, 3, 100],
        ["hdd", 4, 3, 400],
        ["ssd", 1, 3, 900],
        ["ssd", 4, 3, 3600],
    ]


@pytest.mark.parametrize(
    "runs",
    [
        in_turn((1000, 4000, 2000)),
        in_turn((1000, 1100, 1200)),
        [text_run(1000 + n, 20 * n, disk=disk) for n, disk in enumerate(("sda", "sdb", "sdc"))],
        [json_run(1000 + n, 20 * n, filename=f"/dev/{n}") for n in range(3)],
        [text_run(1000 + n, 5 * n) for n in range(3)],
    ],
    ids=["far apart", "rising", "other disks", "other files", "overlapping in part"],
)
def test_appended_runs_stay_apart_without_evidence_of_repeats(tmp_path, runs):
    rows = table(tmp_path, "".join(runs), "variant")
    assert [row[:2] for row in rows] == [["1", 1], ["2", 1], ["3", 1]]


def test_appended_repeats_and_numbered_files_make_one_point(tmp_path):
    files = {
        f"run{n}.txt": text_run(990 + n, 100 * n) + text_run(1007 + n, 100 * n + 20) for n in (1, 2)
    }
    data = nvmelab.load(write(tmp_path, files))
    assert data.points[["repeats", "iops"]].to_numpy().tolist() == [[4, 1000]]
    assert data.runs["repeat"].tolist() == [1, 2, 3, 4]


def test_like_runs_of_one_file_are_added_where_their_clocks_overlap(tmp_path):
    runs = [text_run(iops, at) for iops, at in ((400, 20), (600, 21), (450, 60), (550, 60))]
    assert table(tmp_path, "".join(runs), "initiators") == [[2, 2, 1000]]


def test_processes_that_share_a_log_announce_before_they_report(tmp_path):
    (head, first), (_, second) = (text_run(n, 20).split("process\n") for n in (400, 600))
    text = f"{head}process\n" * 2 + first + second
    assert table(tmp_path, text, "pattern", "initiators") == [["randread", 2, 1, 1000]]
    mixed = text.replace(first + second, first.replace("  read", second + "  read"))
    with pytest.raises(nvmelab.InputError, match="lines are mixed"):
        table(tmp_path, mixed)


@pytest.mark.parametrize(
    "form",
    [
        "## {name}\n\n```\n{run}```\n",
        "## {n}. {name}\n\nWe saw this on the day.\n\n```console\n# fio t.fio\n{run}```\n",
        "=== {name} ===\n{run}",
        "[10:0{n}:00] --- {name}\n{run}",
        "**{name}:**\n\n{run}",
        "{name}\n------\n$ fio t.fio\n{run}\n",
        "### {name}, 4k random read at QD8\n{run}",
    ],
)
@pytest.mark.parametrize("run", [json_run, text_run])
def test_headings_name_the_runs_below_them(tmp_path, form, run):
    names = ("small-vm", "Samsung 980", "ext4")
    runs = zip(names, in_turn((1000, 1010, 990), run), strict=True)
    text = "".join(form.format(n=n, name=name, run=each) for n, (name, each) in enumerate(runs))
    assert table(tmp_path, f"# Our results\n\n{text}", "heading") == [
        ["small-vm", 1, 1000],
        ["Samsung 980", 1, 1010],
        ["ext4", 1, 990],
    ]


def test_nested_headings_give_a_system_its_curve_and_its_repeats(tmp_path):
    text, at = "", 0
    for system, base in (("xfs", 100), ("zfs", 70)):
        text += f"# {system}\n"
        for depth in (1, 4):
            text += f"## Random read, iodepth={depth}\n"
            for number, share in ((1, 0.5), (2, 1.5)):
                at += 20
                text += f"### Run {number}\n" + text_run(int(base * depth * share), at, depth=depth)
    assert table(tmp_path, text, "heading", "iodepth") == [
        ["xfs", 1, 2, 100],
        ["xfs", 4, 2, 400],
        ["zfs", 1, 2, 70],
        ["zfs", 4, 2, 280],
    ]


@pytest.mark.parametrize(("gap_s", "rows"), [(0, [[1, 1010]]), (20, [[1, 500], [1, 510]])])
def test_hosts_under_headings_are_added_only_if_they_ran_together(tmp_path, gap_s, rows):
    text = f"## node 1\n{text_run(500, 20)}## node 2\n{text_run(510, 20 + gap_s)}"
    assert table(tmp_path, text) == rows


def test_a_label_holds_until_the_next_and_a_remark_after_a_run_is_none(tmp_path):
    runs = in_turn((990, 1010, 1000, 1020), text_run)
    labelled = "scheduler=none\n{}{}scheduler=bfq\n{}{}".format(*runs)
    assert table(tmp_path, labelled, "heading") == [
        ["scheduler=none", 2, 1000],
        ["scheduler=bfq", 2, 1010],
    ]
    assert table(tmp_path, "Caches dropped\n".join(runs)) == [[4, 1005]]


def test_lines_that_differ_by_time_alone_are_no_headings(tmp_path):
    runs = in_turn((990, 1010, 1000), text_run)
    text = "".join(f"Mon Jan  5 10:0{n}:00 UTC 2026\n{run}" for n, run in enumerate(runs))
    assert table(tmp_path, text) == [[3, 1000]]


@pytest.mark.parametrize("summary", [0, 1, 2])
def test_excerpts_are_not_added_to_each_other(tmp_path, summary):
    names = ["All clients" if n == summary else f"job{'abc'[n]}" for n in range(3)]
    runs = [text_run(1000 * 2**n, 60 * n, name=names[n], whole=False) for n in range(3)]
    assert table(tmp_path, "".join(runs)) == [[1, 1000], [1, 2000], [1, 4000]]


def test_an_excerpt_takes_its_workload_from_the_command_above_it(tmp_path):
    command = "$ sudo fio --name t --rw=randread --bs=4k --ioengine=libaio --iodepth=8\n"
    text = command + text_run(1000, 0, whole=False)
    assert table(tmp_path, text, "pattern", "iodepth") == [["randread", 8, 1, 1000]]


@pytest.mark.parametrize("line", ["**_read:IOPS=1000_** ,", "<b>read: IOPS=1000</b>,"])
def test_an_emphasised_rate_is_read(tmp_path, line):
    assert table(tmp_path, text_run(1000, 0).replace("  read: IOPS=1000,", line)) == [[1, 1000]]


@pytest.mark.parametrize("name", ["wdpc_round{}.json", "iter-{}/out", "all.json"])
def test_rounds_count_from_where_they_are_steady(tmp_path, name):
    files = {}
    for number, run in enumerate(in_turn(SETTLING), start=1):
        files[name.format(number)] = files.get(name.format(number), "") + run
    data = nvmelab.load(write(tmp_path, files))
    assert data.points[["repeats", "iops"]].round().to_numpy().tolist() == [[5, 417]]
    assert "over rounds 3 to 7" in data.findings.set_index("check")["message"]["steady-rounds"]


@pytest.mark.parametrize(
    ("name", "rates", "repeats"),
    [
        ("round{}", (1200, 1000, 800, 600, 500, 400, 300), [1] * 7),
        ("round{}", (1000, 1010, 990, 1000, 1020, 990, 1000), [7]),
        ("run{}", SETTLING, [7]),
        ("a/{}.json", (1000, 1070, 1140), [1] * 3),
        ("a/{}.json", (1000, 1020, 990), [3]),
        ("cores/{}.json", (1000, 1020, 990), [1] * 3),
    ],
)
def test_no_run_is_dropped_or_pooled_without_evidence(tmp_path, name, rates, repeats):
    files = {name.format(n): run for n, run in enumerate(in_turn(rates), start=1)}
    assert nvmelab.load(write(tmp_path, files)).points["repeats"].tolist() == repeats


def test_rounds_that_never_settle_are_all_in_doubt(tmp_path):
    runs = in_turn((1200, 1000, 800, 600, 500))
    data = nvmelab.load(write(tmp_path, {f"round{n}": run for n, run in enumerate(runs)}))
    assert nvmelab.with_doubts(data)["doubted_by"].str.contains("not-steady").tolist() == [True] * 5


@pytest.mark.parametrize(
    ("between", "names"),
    [
        (("", "After the update:\n"), ["", "After the update"]),
        (("<details><summary>xfs</summary>\n", "<summary>zfs</summary>\n"), ["xfs", "zfs"]),
        (("root@old:~# fio t.fio\n", "[me@new tmp]$ fio t.fio\n"), ["old", "new"]),
        (("xfs\n[t]\n# Short.\nruntime=10\n", "zfs\n[t]\n# Short.\nruntime=10\n"), ["xfs", "zfs"]),
    ],
)
def test_any_label_keeps_like_runs_apart(tmp_path, between, names):
    runs = in_turn((1000, 1010), text_run)
    write(tmp_path, {"a": "".join(map("".join, zip(between, runs, strict=True)))})
    assert nvmelab.load(tmp_path).points["heading"].fillna("").tolist() == names


@pytest.mark.parametrize(("heading", "offered"), [("", 1000), ("## Result\n", 0)])
def test_a_command_counts_only_under_the_runs_own_heading(tmp_path, heading, offered):
    text = f"## How to\n```\nfio --name=t --rate_iops=1000\n```\n{heading}{text_run(1000, 0)}"
    points = nvmelab.load(write(tmp_path, {"a.md": text})).points
    assert points["offered_iops"].fillna(0).tolist() == [offered]


@pytest.mark.parametrize(("delay_s", "iops"), [(12, [400, 600]), (1, [1000])])
def test_a_delayed_job_is_added_only_to_those_that_it_met(tmp_path, delay_s, iops):
    jobs = (
        job({10_000: 4000}),
        job({10_000: 6000}, jobname="b", options={"startdelay": str(delay_s)}),
    )
    assert nvmelab.load(write(tmp_path, {"a": report(*jobs)})).runs["iops"].tolist() == iops


def test_jobs_of_several_patterns_take_no_other_runs_pattern(tmp_path):
    mixed = job({10_000: 4000}), job({}, {10_000: 6000}, options={"rw": "randwrite"})
    files = {"a": report(*mixed), "b": json_run(100, 60, rw="read")}
    workloads = nvmelab.scorecard(nvmelab.load(write(tmp_path, files)), result="iops")
    assert workloads.set_index("value")["workload"].str.contains("read").to_dict() == {
        100: True,
        1000: False,
    }


@pytest.mark.parametrize(
    "names",
    [("Read cache", "Write cache"), ("Read", "Read/Write"), ("512B sectors", "4K sectors")],
)
def test_a_word_is_cut_from_headings_only_if_it_follows_the_workload(tmp_path, names):
    runs = zip(names, in_turn((1000, 1010), text_run), strict=True)
    text = "".join(f"## {name}\n{run}" for name, run in runs)
    assert table(tmp_path, text, "heading") == [[names[0], 1, 1000], [names[1], 1, 1010]]


def test_a_label_below_each_run_names_that_run(tmp_path):
    text = "{}Finished xfs\n{}Finished zfs\n".format(*in_turn((1000, 600), text_run))
    assert table(tmp_path, text, "heading") == [["Finished xfs", 1, 1000], ["Finished zfs", 1, 600]]


@pytest.mark.parametrize("between", ["and for writes:\n", "## Writes\n"])
def test_results_without_their_jobs_line_are_named_and_not_added(tmp_path, between):
    writes = text_run(400, 60, rw="randwrite", whole=False).partition("\n")[2]
    write(tmp_path, {"a": text_run(1000, 0, whole=False) + between + writes})
    data = nvmelab.load(tmp_path)
    assert data.points["iops"].tolist() == [1000]
    assert "lack the line" in data.findings.set_index("check")["message"]["damaged-file"]


def test_a_step_between_appended_runs_is_not_pooled_among_steady_series(tmp_path):
    steady = [
        json_run(500 + n, 200 * depth + 20 * n, iodepth=str(depth))
        for depth in (1, 2, 4)
        for n in (0, 1)
    ]
    stepped = in_turn((1000, 1010, 990, 1300, 1310, 1290))
    repeats = [row[0] for row in table(tmp_path, "".join(stepped + steady))]
    assert repeats == [1] * 6 + [2] * 3


def test_a_series_that_never_settles_is_doubted_beside_one_that_does(tmp_path):
    falling = (1200, 1000, 800, 600, 500, 400, 300)
    files = {
        f"{drive}/round{n}": json_run(iops, start + 20 * n)
        for drive, start, rates in (("a", 0, SETTLING), ("b", 500, falling))
        for n, iops in enumerate(rates, start=1)
    }
    doubts = nvmelab.with_doubts(nvmelab.load(write(tmp_path, files)))["doubted_by"]
    assert doubts.str.contains("not-steady").tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "iops", "is_noted"), [("client{}", [3003], False), ("to-{}", [1000, 1001, 1002], True)]
)
def test_runs_that_met_are_added_or_else_noted(tmp_path, name, iops, is_noted):
    ends = zip("123" if "client" in name else "xyz", (20, 20, 23), strict=True)
    files = {name.format(n): json_run(1000 + at, end) for at, (n, end) in enumerate(ends)}
    data = nvmelab.load(write(tmp_path, files))
    assert data.points["iops"].tolist() == iops
    assert ("at-once" in set(data.findings["check"])) == is_noted


def test_a_doubt_is_no_factor_where_a_failed_run_has_those_of_a_good_one(tmp_path):
    failed = report(job({10_000: 500}, error=5), end_s=START_S + 90)
    data = nvmelab.load(write(tmp_path, {"a": json_run(1000, 20) + failed}))
    assert not {"doubt", "doubted_by"} & set(factors_of(nvmelab.with_doubts(data)))


def test_clients_without_clocks_are_added_only_by_a_template(tmp_path):
    undated = {"jobs": [job({10_000: 4000})]}, {"jobs": [job({10_000: 6000})]}
    write(tmp_path, {f"client{n}.json": json.dumps(each) for n, each in enumerate(undated)})
    assert nvmelab.load(tmp_path).points["iops"].tolist() == [400, 600]
    assert nvmelab.load(tmp_path, names="client{host}.json").points["iops"].tolist() == [1000]
