"""`history` on tables, on fio's files and on campaigns."""

import csv
import hashlib
import io
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import nvmelab as nl
from nvmelab.analysis.history.gate import gate
from nvmelab.analysis.history.runs import joined_runs, runs_with_setups
from nvmelab.datasets import cache
from nvmelab.datasets.loading import load_in_parts
from nvmelab.model.campaign import Campaign, HostRecord, Point, Run
from nvmelab.model.rig import Rig
from nvmelab.questions.history import timeline_of
from tests.formats.made import START_S, job, report, write

CASE = Path(__file__).with_name("nightly.csv")
DAY_S = 86_400
DROP = [100] * 11 + [80] * 9
DAYS = pd.date_range("2026-07-01", periods=60)


def table(levels, noise=0.005, seed=0, **columns):
    """A row for each night. A column is one value, or one for each night."""
    iops = np.array(levels) * 1000 * np.random.default_rng(seed).normal(1, noise, len(levels))
    days = DAYS[: len(levels)].strftime("%Y-%m-%d")
    return pd.DataFrame({"date": days, "pattern": "randread"} | columns | {"iops": iops.round()})


def saved(rows, folder):
    rows.to_csv(folder / "nights.csv", index=False)
    return nl.load(folder / "nights.csv")


def brief(steps):
    return [(row.after, round(row.ratio, 1), row.changed) for row in steps.itertuples()]


def night(folder, number, level, *, gap_s=DAY_S, rig="lab", facts=(), settings=(), **factors):
    """A campaign of two points with two repeats. A level of 0 is a night whose runs failed."""
    place = folder / f"{rig}-{number}"
    points, files = [], {}
    for depth in (1, 8):
        asked = {"pattern": "randread", "queue_depth": depth} | factors
        name = "-".join(map(str, asked.values()))
        points.append(Point(id=name, experiment="e", factors=asked, settings=dict(settings)))
        for repeat in (1, 2):
            start_s = START_S + number * gap_s + 20 * repeat + depth
            window = (start_s, start_s + 10) if level else None
            slot = {"point": name, "experiment": "e", "repeat": repeat, "attempt": 1}
            hosts = {"h": HostRecord(role="both", devices=1, window_s=window)}
            status = "ok" if level else "failed"
            run = Run(status=status, invocation=1, factors=asked, hosts=hosts, **slot)
            ios = level * depth * 1000 + (number * 37 + repeat * 11) % 100
            files[f"runs/{name}/{repeat}-1/run.json"] = msgspec.json.encode(run)
            files[f"runs/{name}/{repeat}-1/h/fio.json"] = report(job({10_000: ios}))
            files[f"runs/{name}/{repeat}-1/h/clock.tsv"] = f"{start_s}\t{start_s}\n"
    record = Campaign(nvmelab="0", origin="measured", plan="x", rig=Rig(name=rig), points=points)
    stated = {"system\t\tkernel": "6.1", "tool\tfio\tversion": "3.41"} | dict(facts)
    files["hosts/1/h/inventory.tsv"] = "".join(f"{key}\t{value}\n" for key, value in stated.items())
    return write(place, files | {"campaign.json": msgspec.json.encode(record)})


def printed(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_the_case_gives_its_one_step(cli):
    done = cli("history", CASE, "--format", "csv", "--fail-over", 5)
    (step,) = printed(done)
    assert (step["before"], step["after"], step["verdict"]) == ("2026-08-26", "2026-08-27", "worse")
    assert (step["changed"], step["queue_depth"]) == ("commit 1abb8ba → 9cb471a", "128")
    assert float(step["ratio_low"]) < 0.88 < float(step["ratio_high"]) < 0.89
    assert done.returncode == 1
    comment = cli("history", CASE, "--format", "md", "--fail-over", 15)
    assert comment.returncode == 0 and comment.stdout.startswith(
        "**1 event in IOPS, over 90 nights"
    )
    assert "IOPS fell by 12%" in comment.stdout and "9cb471a" in comment.stdout


def test_the_report_of_the_case_leads_with_its_step(cli, tmp_path):
    assert cli("report", CASE).returncode == 0
    folder = tmp_path / "figures/nightly"
    (sentence,) = pd.read_csv(folder / "summary.csv")["sentence"]
    assert sentence == (
        "On 2026-08-27, IOPS fell by 12% (4 KiB random read). Changed: commit 1abb8ba → 9cb471a."
    )
    assert (
        "−12% 2026-08-27: commit 1abb8ba → 9cb471a" in (folder / "summary-figure.svg").read_text()
    )
    assert list(pd.read_csv(folder / "history.csv")["after"]) == ["2026-08-27"]
    assert len(pd.read_csv(folder / "scorecard.csv")) == 1


def test_the_scorecard_of_a_history_is_of_its_newest_night_unless_asked():
    data = nl.load(CASE)
    assert nl.scorecard(data)["point"].tolist() == data.points["point"].tolist()[-1:]
    assert len(nl.scorecard(data, by="date")) == 90


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d %Y", "%Y-%m-%d_0130",
     "%Y/%m/%d", "%d-%b-%y", "%Y-%m-%dT23:30:00+02:00"],
)  # fmt: skip
def test_dates_are_put_in_order_however_they_are_typed(tmp_path, form):
    rows = table([100] * 33 + [80] * 9).assign(date=DAYS[:42].strftime(form))
    steps = nl.history(saved(rows.sample(frac=1, random_state=0), tmp_path))
    assert [str(each).removesuffix(".0") for each in steps["after"]] == [DAYS[33].strftime(form)]


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (DAYS[:12].strftime("%d/%m/%Y"), "day or its month first"),
        (DAYS[:12].strftime("%y-%m-%d"), "cannot be read"),
        ([*DAYS[:11].strftime("%Y-%m-%d"), "soon"], "'soon' cannot be read"),
    ],
)
def test_dates_that_are_unclear_are_named(dates, message):
    with pytest.raises(nl.InputError, match=message):
        nl.history(table([100] * 12).assign(date=dates))


def test_a_date_that_no_row_needs_is_context_and_still_orders_the_rows(tmp_path):
    data = saved(table(DROP, commit=[f"c{n}x" for n in range(20)])[::-1], tmp_path)
    assert "date" not in nl.apart(data.points)
    assert brief(nl.history(data)) == [("2026-07-12", 0.8, "commit c10x → c11x")]


@pytest.mark.parametrize("by_point", [False, True])
def test_two_commits_of_one_day_are_two_nights(tmp_path, by_point):
    commits = {"commit": [f"c{n}x" for n in range(20)]}
    rows = pd.concat(table(DROP, seed=depth, queue_depth=depth, **commits) for depth in (1, 8))
    rows["date"] = DAYS[rows.index // 2].strftime("%Y-%m-%d")
    steps = nl.history(saved(rows if by_point else rows.sort_index(kind="stable"), tmp_path))
    assert brief(steps) == [("2026-07-06", 0.8, "commit c10x → c11x")] * 2
    assert set(steps["event"]) == {1}


@pytest.mark.parametrize("on_other_nights", [False, True])
def test_hosts_that_take_turns_are_followed_apart(on_other_nights):
    fast = table([200] * 40, host="fast", firmware="B")
    slow = table([100] * 20 + [80] * 20, host="slow", firmware=["A1"] * 20 + ["A2"] * 20)
    rows = pd.concat([fast[1::2], slow[::2]] if on_other_nights else [fast, slow])
    steps = nl.history(rows)
    assert brief(steps) == [("2026-07-21", 0.8, "firmware A1 → A2")]
    assert list(steps["host"]) == ["slow"]


def test_a_stable_kernel_is_not_mixed_with_the_nightly_one_that_it_takes_turns_with():
    stable = table([150] * 20, kernel=["6.1.1"] * 11 + ["6.1.2"] * 9)
    nightly = table(DROP, kernel=[f"next-{n}" for n in range(20)])
    steps = nl.history(pd.concat([stable, nightly]))
    assert brief(steps) == [("2026-07-12", 0.8, "kernel next-10 → next-11")]
    assert list(steps["kernel_line"]) == ["next-19"]


def test_a_kernel_that_was_rolled_back_twice_is_one_point():
    timeline = timeline_of(
        table(([100] * 6 + [80] * 6) * 3, kernel=(["6.1"] * 6 + ["6.2"] * 6) * 3), "date"
    )
    assert len(timeline.events) == 5 and gate(timeline, 5).outcome == "fail"


def test_runs_minutes_apart_are_one_night(tmp_path):
    runs = [table([100] * 10 + [70] + [100] * 9, seed=minute) for minute in range(3)]
    rows = pd.concat(each.assign(date=each["date"] + f" 01:{n}0") for n, each in enumerate(runs))
    nights = nl.nights(saved(rows, tmp_path))
    assert len(nights) == 20 and list(nights["mark"].dropna()) == ["outlier"]


def test_page_one_says_when_the_newest_nights_are_worse(tmp_path):
    first, second = nl.findings(saved(table([100] * 18 + [50] * 2), tmp_path))["sentence"]
    assert first.startswith(
        "On the newest 2 nights, IOPS fell by 50% (random read). It is too early"
    )
    assert second == "No lasting step or trend was found in IOPS, over 20 nights and 1 point."


def test_a_mean_latency_is_followed_where_there_is_no_p99():
    steps = nl.history(table([100] * 20).assign(lat_mean_us=table(DROP[::-1])["iops"]))
    assert steps[["result", "verdict"]].to_numpy().tolist() == [["lat_mean_us", "worse"]]


def test_a_query_compares_dates_however_they_were_typed():
    rows = table(DROP + [80] * 20).assign(date=DAYS[:40].strftime("%d.%m.%Y"))
    assert list(nl.nights(rows, where="date >= '2026-07-30'")["at"])[:3] == [
        "30.07.2026",
        "31.07.2026",
        "01.08.2026",
    ]
    with pytest.raises(nl.InputError, match="as 2026-08-27"):
        nl.nights(rows, where="date >= '30.07.2026'")


def test_a_setting_that_was_swept_over_campaigns_is_no_history(tmp_path):
    for number in range(14):
        night(tmp_path, number, 200 - 10 * number, gap_s=100, settings={"runtime_s": number})
    data = nl.load(tmp_path)
    assert nl.scorecard(data)["system"].nunique() == 14
    assert not nl.findings(data)["sentence"].str.contains("night|trend").any()


@pytest.mark.parametrize("is_dated", [False, True])
def test_folders_named_by_commit_are_one_point(tmp_path, is_dated):
    commits = [hashlib.sha1(bytes([number])).hexdigest()[:7] for number in range(19)] + ["1452b96"]
    files = {}
    for number, (level, commit) in enumerate(zip(DROP, commits, strict=True)):
        folder = f"{DAYS[number]:%Y-%m-%d}_{commit}" if is_dated else commit
        made = job({10_000: level * 1000 + number})
        files[f"{folder}/fio.json"] = report(made, end_s=START_S + number * DAY_S)
    data = nl.load(write(tmp_path, files))
    assert set(data.points["commit"]) == set(commits)
    assert list(nl.history(data)["changed"]) == [f"commit {commits[10]} → {commits[11]}"]


def test_a_setting_that_was_changed_and_put_back_is_named_at_both_steps():
    governor = ["performance"] * 10 + ["powersave"] * 10 + ["performance"] * 10
    steps = nl.history(table([100] * 10 + [80] * 10 + [100] * 10, governor=governor))
    assert list(steps["verdict"]) == ["worse", "better"]
    assert steps["changed"][1] == "governor powersave → performance"


def test_another_workload_is_another_point():
    assert nl.history(table(DROP, block_kib=[4] * 11 + [8] * 9)).empty


def test_drives_that_were_measured_in_turn_make_no_history(tmp_path):
    data = saved(table(DROP, drive=[f"drive-{n // 4}" for n in range(20)]), tmp_path)
    assert len(nl.scorecard(data)) == 20 and nl.history(data).empty


def test_a_label_that_never_lasts_is_a_point_unless_it_is_ignored(tmp_path, cli):
    data = saved(table(DROP, ticket=[f"T-{n // 2}" for n in range(20)]), tmp_path)
    done = cli("history", "nights.csv")
    assert done.returncode == 3 and "--ignore ticket" in done.stderr
    assert len(nl.history(data, ignore="ticket")) == 1


def test_another_column_can_give_the_order():
    kernels = [f"6.{minor}{rc}" for minor in range(5, 15) for rc in ("-rc1", "")]
    rows = table(DROP, kernel=kernels).drop(columns="date").sample(frac=1, random_state=0)
    steps = nl.history(rows, order="kernel")
    assert (list(steps["before"]), list(steps["after"])) == (["6.10-rc1"], ["6.10"])
    with pytest.raises(nl.InputError, match=r"No run has a date.*such as kernel"):
        nl.history(rows)


def test_an_uncertain_night_is_given_as_a_range_with_all_that_changed_in_it():
    rows = table([100] * 20 + [90] + [80] * 19, 0.03, commit=[f"c{n}x" for n in range(40)])
    rows.loc[20, "iops"] = 89_500
    (step,) = nl.history(rows).to_dict("records")
    assert (step["earliest"], step["latest"]) == ("2026-07-21", "2026-07-22")
    assert step["changed"] == "commit c19x → c21x"


def test_one_bad_night_is_an_outlier_and_a_slide_is_a_trend():
    rows = table([100] * 10 + [70] + [100] * 10)
    assert nl.history(rows).empty
    marked = nl.nights(rows).dropna(subset="mark")
    assert marked[["at", "mark"]].to_numpy().tolist() == [["2026-07-11", "outlier"]]
    (trend,) = nl.history(table(np.linspace(100, 80, 40))).to_dict("records")
    assert (trend["kind"], trend["verdict"], round(trend["ratio"], 1)) == ("trend", "worse", 0.8)


@pytest.mark.parametrize(
    ("levels", "outcome"),
    [
        ([100] * 20, "pass"),
        ([100] * 10 + [70] + [100] * 10, "pass"),
        ([100] * 10 + [97] * 10, "pass"),
        ([100] * 10 + [80] * 10 + [100] * 3, "pass"),
        ([100] * 20 + [120], "pass"),
        ([100] * 17 + [80] * 3, "fail"),
        ([100] * 10 + [80] * 10 + [90] * 10, "fail"),
        ([100] * 15 + [96.5] * 15 + [93] * 15, "fail"),
        (np.linspace(100, 80, 40), "fail"),
        ([100] * 19 + [80], "undecided"),
        ([100] * 18 + [80] * 2, "undecided"),
        ([100] * 10 + [80] * 10 + [100], "undecided"),
        ([100] * 19 + [0], "undecided"),
        ([100] * 5, "undecided"),
    ],
)
def test_the_gate_fails_while_a_regression_stands(levels, outcome):
    assert gate(timeline_of(table(levels), "date"), 5).outcome == outcome


def test_a_point_that_is_no_longer_measured_holds_the_gate_only_if_it_was_failing():
    rows = pd.concat([table(DROP, queue_depth=1), table([100] * 30, queue_depth=8)])
    assert gate(timeline_of(rows, "date"), 25).outcome == "pass"
    assert gate(timeline_of(rows, "date"), 5).outcome == "undecided"
    assert gate(timeline_of(rows, "date", "date < '2026-07-21'"), 5).outcome == "fail"


def test_fio_files_have_the_date_of_their_clock_and_name_an_option_that_changed(tmp_path):
    files = {}
    for number, level in enumerate(DROP):
        options = {"direct": "1"} | ({"thinktime": "5"} if level < 100 else {})
        made = job({10_000: level * 1000 + number}, options=options)
        files[f"run{number + 1}.json"] = report(made, end_s=START_S + number * DAY_S + 10)
    data = nl.load(write(tmp_path, files))
    assert data.runs["date"][0] == data.points["date"][0] == "2023-11-14 22:13:20"
    assert brief(nl.history(data)) == [("2023-11-25", 0.8, "fio_thinktime default → 5")]


@pytest.mark.parametrize("gap_s", [DAY_S, 100])
def test_campaigns_of_one_setup_are_pooled_and_history_sees_them_apart(tmp_path, gap_s):
    for number, level in enumerate(DROP):
        night(tmp_path / "all", number, level, gap_s=gap_s)
    data = nl.load(tmp_path / "all")
    assert list(data.points["repeats"]) == [40, 40]
    steps = nl.history(data)
    assert (list(steps["queue_depth"]), list(steps["event"])) == ([1, 8], [1, 1])
    assert set(steps["after"]) == {"2023-11-25" if gap_s == DAY_S else "2023-11-14 22:32:01"}
    (sentence,) = nl.findings(data)["sentence"]
    assert "; 1 more result got worse. Nothing else is known to have changed." in sentence

    data.runs.to_csv(tmp_path / "runs.csv", index=False)
    exported = nl.load(tmp_path / "runs.csv")
    assert list(exported.points["repeats"]) == [40, 40]
    assert list(nl.history(exported)["after"]) == list(steps["after"])


@pytest.mark.parametrize(
    ("fact", "column"),
    [
        ("system\t\tkernel", "kernel"),
        ("drive\tS1\tfirmware", "drive_firmware"),
        ("tool\tspdk\tversion", "spdk_version"),
        ("tool\tfio\tversion", "fio_version"),
    ],
)
def test_campaigns_of_other_versions_are_never_pooled(tmp_path, fact, column):
    for number, version in enumerate(["1", "2", "1"]):
        night(tmp_path, number, 100, facts={fact: version})
    data = nl.load(tmp_path)
    assert data.points[[column, "repeats"]].to_numpy().tolist() == [["1", 4]] * 2 + [["2", 2]] * 2
    assert "variant" not in data.points and "mixed-pool" not in set(nl.check(data)["check"])


def test_the_command_and_the_function_name_all_that_changed(tmp_path, cli):
    for number, level in enumerate(DROP):
        is_new = level < 100
        line = "console quiet mitigations=off default_hugepagesz=1G" + " iommu=pt" * is_new
        facts = {"system\t\tkernel": "6.2" if is_new else "6.1", "system\t\tcmdline": line}
        settings = {"runtime_s": 20 if is_new else 10}
        night(tmp_path / "all", number, level, facts=facts, settings=settings, commit=f"c{number}x")
        night(tmp_path / "all", number, 300, rig="other", commit=f"c{number}x")
    shutil.copytree(tmp_path / "all/lab-3", tmp_path / "all/lab-3 (copy)")
    steps = nl.history(nl.load(tmp_path / "all"))
    assert list(steps["rig"]) == ["lab"] * 2
    assert set(steps["changed"][0].split("; ")) == {
        *("commit c10x → c11x", "kernel 6.1 → 6.2", "cmdline +iommu=pt", "plan.runtime_s 10 → 20")
    }
    by_command = pd.read_csv(io.StringIO(cli("history", "all", "--format", "csv").stdout))
    for name in ("where", "after", "changed", "ratio"):
        assert list(by_command[name]) == pytest.approx(list(steps[name]))


def test_a_last_night_that_failed_holds_the_gate(tmp_path, cli):
    for number, level in enumerate([100] * 8 + [0]):
        night(tmp_path / "all", number, level)
    done = cli("history", "all", "--fail-over", 5)
    assert done.returncode == 3 and "No result on the point's last night" in done.stderr


def test_after_one_more_night_only_that_night_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "LEAST_FILES", 0)
    monkeypatch.setattr(cache, "SETTLED_S", -1)
    read = []

    def digest(data):
        read.append(data.runs["source"][0].split("/")[0])
        return runs_with_setups(data)

    def runs():
        return joined_runs(load_in_parts(tmp_path / "all", digest, (), None))

    for number in range(3):
        night(tmp_path / "all", number, 100)
    assert len(runs()) == 12
    night(tmp_path / "all", 3, 100)
    shutil.rmtree(tmp_path / "all/lab-0")
    night(tmp_path / "all", 1, 5)
    assert runs()["iops"].round(-2).tolist()[::4] == [500, 10_000, 10_000]
    assert read == ["lab-0", "lab-1", "lab-2", "lab-1", "lab-3"]
