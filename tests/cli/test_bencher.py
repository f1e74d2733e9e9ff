"""`nvmelab table --format bencher`."""

import json

import pytest

import nvmelab
from nvmelab.cli.bencher import print_bencher

HEADER = "commit,drive,queue_depth,repeat,iops,lat_mean_us,p99_us"


def runs(commit, drives=("oak", "elm"), depths=(1, 32)):
    return [
        f"{commit},{drive},{depth},{n},{1000 * depth + n},{50 + n},"
        for drive in drives
        for depth in depths
        for n in (1, 2, 3)
    ]


@pytest.fixture
def benchmarks(tmp_path, capsys):
    """Of a typed table, or of points that are loaded already."""

    def of(lines=(), *, header=HEADER, points=None, columns=()):
        if points is None:
            path = tmp_path / f"night-{len(list(tmp_path.iterdir()))}.csv"
            path.write_text("\n".join([header, *lines]))
            points = nvmelab.load(path).points
        print_bencher(points, points, columns)
        return json.loads(capsys.readouterr().out)

    return of


def test_the_built_in_measures_are_in_benchers_units_with_their_intervals(benchmarks):
    measures = benchmarks(runs("9cb471a"))["results: queue_depth=1 drive=oak"]
    half_width = 4.3027 / 3**0.5  # Student's, for three runs that are 1 apart.
    assert measures.keys() == {"throughput", "latency"}
    assert measures["throughput"] == pytest.approx(
        {"value": 1002, "lower_value": 1002 - half_width, "upper_value": 1002 + half_width}
    )
    assert measures["latency"]["value"] == pytest.approx(52_000, rel=1e-4)
    assert measures["latency"]["upper_value"] == pytest.approx(52_000 + 1000 * half_width, rel=1e-4)


def test_a_name_outlasts_another_commit_and_the_loss_of_other_points(benchmarks):
    monday, tuesday = benchmarks(runs("9cb471a")), benchmarks(runs("2265b1f", depths=[32]))
    assert (len(monday), len(tuesday)) == (4, 2) and tuesday.keys() < monday.keys()


def test_a_campaign_has_a_name_for_each_point_but_none_from_a_measured_rate(benchmarks):
    points = nvmelab.load("vm-sample").points
    is_probe = (points["experiment"] == "limit") & points["offered_iops"].notna()
    whole = benchmarks(points=points)
    assert len(whole) == (~is_probe & (points["repeats"] > 0)).sum()
    assert any("iops_at_limit" in measures for measures in whole.values())

    is_share = points["offered_pct"].notna()
    next_night = points.assign(offered_iops=points["offered_iops"] + 7 * (is_share | is_probe))
    assert benchmarks(points=next_night).keys() == whole.keys()
    assert benchmarks(points=points[is_share].tail(1)).keys() < whole.keys()


def test_a_search_that_finds_no_load_gives_zero(benchmarks):
    points = nvmelab.load("vm-sample").points.dropna(subset="limit_verdict").head(1)
    points = points.assign(limit_verdict="none", iops_at_limit=float("nan"))
    (measures,) = benchmarks(points=points, columns=["iops_at_limit"]).values()
    assert measures["iops_at_limit"]["value"] == 0


def test_long_names_fit_and_stay_apart(benchmarks):
    names = benchmarks(runs("9cb471a", drives=["é" * 600 + end for end in "ab"], depths=[1]))
    assert len(names) == 2 and all(len(name.encode()) <= 1024 for name in names)


def test_where_and_columns_choose_without_changing_a_name(cli, tmp_path):
    nights = {"2026-07-01": "9cb471a", "2026-07-02": "2265b1f"}
    lines = [f"{date},{run}" for date, commit in nights.items() for run in runs(commit)]
    (tmp_path / "nights.csv").write_text("\n".join([f"date,{HEADER}", *lines]))
    call = ("table", "nights.csv", "--format", "bencher")
    done = cli(*call)
    assert (done.returncode, done.stdout) == (2, "") and "one night at a time" in done.stderr

    done = cli(*call, "--where=commit=2265b1f", "--where=drive=elm", "--columns=queue_depth,iops")
    assert {name: list(each) for name, each in json.loads(done.stdout).items()} == {
        f"results: queue_depth={depth} drive=elm": ["throughput"] for depth in (1, 32)
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (["table", "optane-2018", "--per-run"], "Leave out --per-run"),
        (["table", "optane-2018", "--columns", "watts"], "No point has a value"),
        (["compare", "optane-2018", "optane-2018"], "'bencher' is not one of"),
    ],
)
def test_what_bencher_cannot_take_is_refused(cli, call, message):
    done = cli(*call, "--format", "bencher")
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
