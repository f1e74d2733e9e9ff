"""Which cells a scorecard has, which of them get a ratio, and what its systems are called."""

import pytest

import nvmelab as nl
from tests.analysis.made import grid, points, repeated


def cells(rows, result="iops", **options):
    frame = nl.scorecard(points(rows), **options)
    return frame[frame["result"] == result]


def ratios(rows, **options):
    found = cells(rows, **options).dropna(subset="ratio")
    return {(each.system, each.load): round(each.ratio, 2) for each in found.itertuples()}


def curve(drive, iops_by_depth):
    return [{"drive": drive, "queue_depth": n, "iops": iops} for n, iops in iops_by_depth.items()]


def test_unlike_workloads_are_never_compared():
    workloads = [
        {"case": "oltp", "iops": 60_000},
        {"case": "ingest", "pattern": "write", "read_pct": 0, "block_kib": 1024, "iops": 300},
    ]
    rows = [
        each | {"drive": drive, "iops": gain * each["iops"]}
        for drive, gain in (("elm", 1), ("oak", 1.5))
        for each in workloads
    ]
    found = cells(rows)
    assert set(found["system"]) == {"elm", "oak"} and list(found["ratio"].dropna()) == [1.5, 1.5]
    assert list(found["workload"].unique()) == [
        "4 KiB random read, oltp",
        "1 MiB sequential write, ingest",
    ]


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ({8: 80}, {64: 640}, {}),
        ({1: 10, 8: 80}, {1: 10, 8: 80, 64: 640}, {("oak", "shared"): 1}),
        ({1: 10, 8: 90, 64: 80}, {1: 10, 8: 80, 64: 180}, {("oak", "peak"): 2}),
        ({1: 10, 8: 90, 16: 89}, {1: 10, 8: 80, 32: 179, 64: 180}, {("oak", "peak"): 2}),
    ],
    ids=["no shared load", "a sweep cut short", "the same loads", "both level off"],
)
def test_peaks_at_different_loads_are_compared_only_where_that_is_fair(base, new, expected):
    rows = curve("elm", base) + curve("oak", new)
    assert ratios(rows) == expected
    peaks = cells(rows).query("load == 'peak'")
    assert list(peaks["value"]) == [max(base.values()), max(new.values())]
    effects = nl.effects(points(rows), ["iops"]).query("factor == 'drive' and load != 'light'")
    assert dict(zip(effects["load"], effects["ratio"], strict=True)) == {
        load: ratio for (_, load), ratio in expected.items()
    }


def test_throughput_is_bandwidth_from_64_kib_up():
    rows = grid(block_kib=[32, 64], iops=100, bw_mibps=5)
    assert list(nl.scorecard(points(rows))["result"]) == ["iops", "bw_mibps"]


def test_one_system_alone_has_cells_and_no_ratio():
    found = cells(grid(block_kib=[4, 8], queue_depth=[1, 8], iops=100))
    assert len(found) == 2 and found["ratio"].isna().all()


@pytest.mark.parametrize(
    ("factor", "values", "base"),
    [
        ("target", ["spdk", "kernel"], "kernel target"),
        ("transport", ["tcp", "rdma", "pcie"], "local"),
        ("build", ["new", "old"], "old"),
        ("compression", ["lz4", "none"], "compression=none"),
        ("release", ["v10", "v9"], "v9"),
        ("day", ["2024-11-02", "2024-03-05"], "day=2024-03-05"),
    ],
)
def test_the_usual_base(factor, values, base):
    found = cells(grid(**{factor: values}, iops=100))
    assert list(found.loc[found["ratio"].isna(), "system"]) == [base]


@pytest.mark.parametrize("base", ["xfs, oak", "oak,xfs", "filesystem=xfs,drive=oak", "XFS, Oak"])
def test_a_base_is_given_by_its_name_or_its_values(base):
    found = cells(grid(filesystem=["ext4", "xfs"], drive=["elm", "oak"], iops=100), base=base)
    assert list(found.loc[found["ratio"].isna(), "system"]) == ["xfs, oak"]


def test_by_holds_all_else_the_same():
    rows = grid(filesystem=["ext4", "xfs"], drive=["elm", "oak"])
    rows = [row | {"iops": iops} for row, iops in zip(rows, [10, 30, 20, 90], strict=True)]
    assert ratios(rows, by="filesystem") == {("xfs, elm", "peak"): 2, ("xfs, oak", "peak"): 3}
    assert ratios(rows, by="drive", base="oak") == {
        ("ext4, elm", "peak"): 0.33,
        ("xfs, elm", "peak"): 0.22,
    }


def test_a_local_drive_is_the_base_of_each_target():
    rows = [{"transport": "pcie", "iops": 100}]
    rows += [
        {"transport": "tcp", "target": n, "iops": v} for n, v in [("kernel", 50), ("spdk", 80)]
    ]
    assert ratios(rows, by="transport") == {
        ("TCP, kernel target", "peak"): 0.5,
        ("TCP, SPDK target", "peak"): 0.8,
    }


def test_words_that_count_the_jobs_are_a_load_though_one_is_wrong():
    words = ["single", "two", "three", "four", "five", "six"]
    rows = [
        {"drive": drive, "case": word, "jobs": jobs, "iops": gain * min(jobs, 4)}
        for drive, gain in (("elm", 100), ("oak", 50))
        for jobs, word in enumerate(words, 1)
    ]
    rows[0] |= {"jobs": 2, "iops": 200}
    assert ratios(rows) == {("oak", "peak"): 0.5}


def test_a_fourfold_gain_in_noisy_runs_is_shown_as_compare_shows_it():
    rows = []
    for number, row in enumerate(grid(drive=["ash", "elm", "oak"], queue_depth=[1, 8, 64, 256])):
        rate = (100 + number) * min(row["queue_depth"], 10)
        rows.append(row | {"build": "old"} | repeated("iops", [0.7 * rate, rate, 1.3 * rate]))
        rows.append(row | {"build": "new"} | repeated("iops", [3.9 * rate, 4 * rate, 4.1 * rate]))
    assert list(cells(rows, by="build")["verdict"].dropna()) == ["better"] * 3


def test_a_point_with_an_error_is_shown_and_has_no_ratio():
    frame = points(grid(drive=["a", "b", "c"], iops=100)).assign(doubt=[None, "error", "warning"])
    found = nl.scorecard(frame)
    assert list(found["doubted"]) == [False, True, True]
    assert list(found["ratio"].notna()) == [False, False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "drve"}, "drive"),
        ({"by": "queue_depth"}, "factor of the load"),
        ({"by": "transport"}, "No experiment varies transport"),
        ({"base": "yew"}, "Choose from: elm; oak"),
        ({"result": "p99_us"}, "p99_us is missing"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(options, message):
    rows = grid(drive=["elm", "oak"], queue_depth=[1, 8], iops=100)
    with pytest.raises(nl.InputError, match=message):
        nl.scorecard(points(rows), **options)


def test_a_side_test_does_not_split_the_systems_and_still_gets_its_sentence():
    rows = grid(drive=["elm", "oak"], block_kib=[4, 8, 16, 32, 48], engine="libaio", iops=100)
    rows += grid(drive=["elm", "oak"], block_kib=4, engine="mmap", iops=10)
    assert set(cells(rows)["system"]) == {"elm", "oak"}
    said = list(nl.findings(points(rows))["sentence"])
    assert any(each.startswith("Against libaio, mmap gives 0.10 times") for each in said)


def test_two_load_generators_are_not_set_against_each_other_beside_another_factor():
    rows = grid(initiator=["kernel", "spdk"], tool=["fio", "perf"], iops=100)
    tools = dict(zip((f"p{n}" for n in range(4)), (row["tool"] for row in rows), strict=True))
    pairs = cells(rows).dropna(subset="ratio")[["base_point", "point"]].map(tools.get)
    assert pairs.to_numpy().tolist() == [["fio", "fio"], ["perf", "perf"]]


def test_a_side_test_that_would_part_the_systems_stays_with_them():
    rows = grid(drive=["ash", "elm"], block_kib=[4, 8, 16, 32], engine="libaio", iops=100)
    rows += grid(drive="oak", block_kib=4, engine="mmap", iops=50)
    assert ratios(rows)["mmap, oak", "peak"] == 0.5


def test_systems_that_share_no_load_still_stand_side_by_side():
    rows = [{"build": "old", "jobs": 1, "iops": 10}, {"build": "new", "jobs": 4, "iops": 40}]
    found = cells(rows)
    assert list(found["system"]) == ["old", "new"] and found["ratio"].isna().all()
