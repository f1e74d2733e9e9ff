import pytest

import nvmelab
from nvmelab.model.columns import OF_PLANS
from nvmelab.model.declarations import declare
from tests.analysis.made import dataset, points, run_notebooks
from tests.questions.asked import answers, said

PEAKS = {"kernel": 100_000, "spdk": 400_000}


def rows(peaks=PEAKS, shares=(10, 50, 90, 110)):
    """Each stack at full speed, and then at shares of that. SPDK's one core always polls."""
    for stack, peak in peaks.items():
        same = {"transport": "tcp", "target": stack, "initiator": stack, "queue_depth": 32}
        same |= {"devices": 1, "p99_us": 300}
        yield same | {"iops": peak, "lat_mean_us": 32e6 / peak, "busy_cores": 1.0}
        for share in shares:
            rate = peak * share // 100
            yield same | {
                "offered_pct": share,
                "offered_iops": rate,
                "offered_by": "peak",
                "iops": min(rate - 2, peak),
                "fell_behind": str(share > 100).lower(),
                "lat_mean_us": 50 + share,
                "scheduled_p99_us": 5e6 if share > 100 else 300 + 10 * share,
                "busy_cores": 1.0 if stack == "spdk" else min(1, share / 100),
            }


def test_each_stack_has_a_curve_under_its_own_peak():
    curves = nvmelab.load_curves(points(rows()))
    assert curves["figure"].nunique() == 1
    assert curves.groupby("curve")["peak_iops"].agg(list).to_dict() == {
        "kernel pair": [100_000] * 4,
        "SPDK pair": [400_000] * 4,
    }


def test_points_pair_by_their_share_and_never_with_full_speed():
    ends = ["target", "initiator"]
    pairs = nvmelab.ratio(points(rows()), "lat_mean_us", factor=ends, base="kernel", new="spdk")
    assert pairs["ratio"].tolist() == [0.25, 1, 1, 1, 1]
    before, after = (dataset(rows({"kernel": peak})) for peak in (100_000, 90_000))
    matched = nvmelab.compare(before, after, metrics=["lat_mean_us"])
    assert matched["ratio"].round(2).tolist() == [1.11, 1, 1, 1, 1]


def test_a_plans_rate_is_not_compared_with_full_speed():
    full, paced = (dataset([{"iops": 1000} | more]) for more in ({}, {"offered_iops": 1000}))
    assert (
        "differ in offered_iops (full speed against 1000)"
        in nvmelab.comparison(full, paced).needs[0]
    )


def test_size_takes_the_lightest_load_that_is_enough():
    found = nvmelab.size(
        points(rows()), at_least={"iops": 50_000}, at_most={"scheduled_p99_us": 1000}
    )
    assert found[["target", "met", "cores", "offered_iops"]].to_numpy().tolist() == [
        ["kernel", True, 0.5, 50_000],
        ["spdk", True, 1, 200_000],
    ]


def test_size_trusts_no_latency_of_a_load_that_fell_behind():
    frame = points(rows({"kernel": 100_000}))
    found = nvmelab.size(frame, at_least={"iops": 99_000}, at_most={"lat_mean_us": 200})
    assert found[["met", "offered_pct"]].to_numpy().tolist() == [[False, 90]]


@pytest.mark.parametrize(
    ("made", "first"),
    [
        (
            rows(),
            "at the highest load that each kept up with, scheduled p99 is 1.2 ms at 360k IOPS with "
            "SPDK at both ends and 1.2 ms at 90k IOPS with the kernel.",
        ),
        (
            rows({"kernel": 100_000}),
            "scheduled p99 is 400 µs at 10k IOPS and 1.2 ms at 90k IOPS; at 110k the load falls "
            "behind.",
        ),
        (
            rows({"kernel": 100_000}, (110, 150)),
            "even the least load falls behind: 100k of the 110k IOPS offered are done.",
        ),
    ],
)
def test_page_one_leads_with_the_curve(made, first):
    assert nvmelab.findings(points(made))["sentence"][0] == f"For 4 KiB random reads, {first}"


def test_an_answer_lists_the_points_whose_numbers_it_gives():
    highest, lightest = answers(points(rows({"kernel": 100_000, "spdk": 200_000})))
    assert (highest.points, highest.y) == (["p8", "p3"], ["scheduled_p99_us"])
    assert (lightest.points, lightest.y) == (["p6", "p1"], ["busy_cores"])
    (alone,) = answers(points(rows({"kernel": 100_000})))
    assert alone.points == ["p1", "p3", "p4"]


def test_page_one_gives_the_cost_of_polling_and_takes_no_offered_rate_for_a_peak():
    frame = points(rows({"kernel": 100_000, "spdk": 200_000}))
    assert said(frame)[1] == (
        "For 4 KiB random reads, at the least load that each kept up with, the target's busy cores "
        "are 1 at 20k IOPS with SPDK at both ends and 0.1 at 10k IOPS with the kernel."
    )
    alone = nvmelab.findings(frame.query("offered_pct == 50 and target == 'kernel'"))["sentence"]
    assert alone.tolist() == ["For 4 KiB random reads, scheduled p99 is 800 µs at 50k IOPS."]


def test_a_percentile_that_has_only_bounds_is_given_by_them(monkeypatch, tmp_path):
    paced = {"offered_iops": 1000, "iops": 1000, "fell_behind": "false"}
    made = [
        paced | {"build": build, "scheduled_p99_us_low": low, "scheduled_p99_us_high": high}
        for build, low, high in (("old", 120, 130), ("new", 8e5, 9e5))
    ]
    items = run_notebooks(monkeypatch, tmp_path, dataset(made), only="12-")
    (text,) = (item["text"] for item in items if item["kind"] == "headline")
    assert "120 µs to 130 µs at 1,000 IOPS" in text and "800 ms to 900 ms at 1,000 IOPS" in text
    (table,) = (item for item in items if item["kind"] == "table")
    assert "900,000" in str(table["grid"]["rows"])


def test_the_notebook_draws_latency_beside_cpu_and_no_other_draws_the_loads(monkeypatch, tmp_path):
    items = run_notebooks(monkeypatch, tmp_path, dataset(rows()))
    (figure,) = (one for one in items if "offered" in one.get("x", "") and "load-" in one["name"])
    assert figure["y"] == "scheduled_p99_us;p99_us;iops;busy_cores"
    assert len(figure["frame"]) == 8
    assert "fell behind the load offered" in (tmp_path / f"{figure['name']}.svg").read_text()
    assert not [one for one in items if one.get("name", "").startswith("factors-offered")]


@pytest.mark.parametrize(
    ("low", "high", "end"),
    [(49_000, 52_000, "50% of full speed"), (0, 102_000, "known only to lie between 0 and 100k")],
)
def test_the_most_within_a_limit_has_its_bounds_where_they_are_wide(low, high, end):
    found = {"iops_at_limit": 50_000, "iops_at_limit_low": low, "iops_at_limit_high": high}
    peak = {"iops": 100_000, "latency_limit": "p99 ≤ 500 µs", "limit_verdict": "found"}
    assert said(points([peak | found])) == [
        f"For 4 KiB random reads, the most within p99 ≤ 500 µs is 50k IOPS ({end})."
    ]


def test_each_way_to_run_the_reactors_has_a_curve_though_no_two_share_a_load():
    modes = {"poll": (300_000, 2), "dynamic": (310_000, 1), "interrupt": (320_000, 0.2)}
    made = list(rows({"kernel": 100_000}))
    for mode, (peak, cores) in modes.items():
        own = {"initiator": "kernel", "reactors": mode, "busy_cores": cores}
        made += (row | own for row in rows({"spdk": peak}))
    frame = declare(points(made), [OF_PLANS["reactors"]])
    assert nvmelab.load_curves(frame)["curve"].value_counts().tolist() == [4] * 4
    assert said(frame)[1].endswith(
        "are 2 at 30k IOPS with the SPDK target (polling), 1 at 31k IOPS with the SPDK target (the "
        "dynamic scheduler), 0.2 at 32k IOPS with the SPDK target (interrupt mode) and 0.1 at 10k "
        "IOPS with the kernel target."
    )
