import subprocess
import sys
from itertools import product

import pytest

import nvmelab
from nvmelab.analysis.comparison.matched import compare
from nvmelab.checks.limits import limits
from nvmelab.execution.point_names import point_names
from nvmelab.model.columns import OF_PLANS
from nvmelab.model.names import Among, full_names, name
from tests.project.checkout import ROOT

CAMPAIGNS = ["data/vm-sample", "tests/datasets/released/format-1"]


@pytest.mark.parametrize(
    ("factors", "label", "prose", "query"),
    [
        (
            {"target": "spdk", "initiator": "spdk", "digest": "none"},
            "SPDK pair, no digests",
            "SPDK at both ends with no digests",
            "target=spdk initiator=spdk digest=none",
        ),
        (
            {"target": "kernel", "initiator": "kernel"},
            "kernel pair",
            "the kernel",
            "target=kernel initiator=kernel",
        ),
        (
            {"transport": "pcie", "target": float("nan"), "initiator": "spdk"},
            "local, SPDK driver",
            "the local drive with SPDK driver",
            "transport=pcie initiator=spdk",
        ),
        (
            {"pattern": "randread", "read_pct": 100.0, "target_cores": 1.0},
            "random read, 1 target core",
            "random read with 1 target core",
            "pattern=randread read_pct=100 target_cores=1",
        ),
        # Prose leaves a user's own words alone.
        ({"os": "kernel pair, new"}, "kernel pair, new", "kernel pair, new", "os=kernel pair, new"),
        (
            {"zone": 2, "rack": "b", "gc": "on"},
            *["zone=2, rack=b, gc=on"] * 2,
            "zone=2 rack=b gc=on",
        ),
        ({"target": None}, "", "", ""),
    ],
)
def test_a_point_in_each_style(factors, label, prose, query):
    among = Among(factors, OF_PLANS)
    styles = ("label", "prose", "query")
    assert [name(factors, among, style=style) for style in styles] == [label, prose, query]


def test_an_aside_rewords_the_stack_and_not_the_users_own_values():
    point = {"transport": "pcie", "initiator": "spdk", "slot": "PCIe pair"}
    assert name(point, Among(point), style="aside") == "local drives, SPDK driver, PCIe pair"
    point = {"target": "kernel", "initiator": "kernel"}
    assert name(point, Among(point), style="aside") == "kernel at both ends"


def test_a_name_leaves_out_what_is_shared_and_what_follows():
    points = [
        {"block_kib": 4, "queue_depth": depth, "iodepth": depth / 2, "jobs": 2} for depth in (2, 8)
    ]
    among = Among.points(points, list(points[0]))
    assert [name(point, among) for point in points] == ["depth 2", "depth 8"]


def test_every_point_gets_a_name_of_its_own():
    points = [
        {"point": "a", "experiment": "depth", "queue_depth": 1},
        {"point": "b", "experiment": "depth", "queue_depth": 4},
        {"point": "c", "experiment": "depth", "queue_depth": 4},
        {"point": "d", "experiment": "smoke", "queue_depth": 4},
    ]
    assert full_names(points, style="query") == [
        "depth: queue_depth=1",
        "depth: queue_depth=4 (b)",
        "depth: queue_depth=4 (c)",
        "smoke",
    ]
    assert full_names(points[:2]) == ["depth 1", "depth 4"]


def test_a_point_without_the_factor_that_tells_the_others_apart_goes_by_its_experiment():
    peak = {"point": "load-1", "experiment": "load"}
    points = [peak, peak | {"point": "load-2", "offered_pct": 50}]
    assert full_names(points) == ["load", "50% of the peak"]


@pytest.mark.parametrize("folder", CAMPAIGNS)
def test_a_point_has_one_name_in_run_check_and_compare(folder):
    data = nvmelab.load(ROOT / folder)
    in_run = point_names(data.campaigns[0].points)
    in_check = dict(limits(data)[["point", "where"]].to_numpy())
    in_compare = dict(compare(data, data).rows[["new_point", "where"]].to_numpy())
    assert in_compare and in_compare.items() <= in_check.items()
    # The table has a row for each tenant, and `run` names their point by the first.
    first_rows = {point.partition("#")[0]: text for point, text in reversed(in_check.items())}
    assert first_rows.items() <= in_run.items()


def test_a_row_of_a_report_has_one_name_in_check_and_compare():
    data = nvmelab.load("intel-23.01")
    in_check = dict(limits(data)[["point", "where"]].to_numpy())
    assert in_check == dict(compare(data, data).rows[["new_point", "where"]].to_numpy())


def test_the_work_of_naming_grows_no_faster_than_the_points():
    reads = 0

    class Counting(dict):
        def get(self, *arguments):
            nonlocal reads
            reads += 1
            return super().get(*arguments)

    def reads_for(depths):
        before = reads
        grid = enumerate(product(range(depths), range(10)))
        points = [Counting(point=n, queue_depth=depth, devices=d) for n, (depth, d) in grid]
        assert len(set(full_names(points))) == len(points)
        return reads - before

    assert 0 < reads_for(300) <= 10 * reads_for(30)


def test_run_names_points_without_pandas():
    code = "import sys, nvmelab.execution.run.campaign; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
