from pathlib import Path

import pytest

import nvmelab
from nvmelab.checks.evidence import Evidence
from nvmelab.checks.plausibility import CHECKS
from tests.checks.made import dataset, point
from tests.formats.made import write

CASES = Path(__file__).parents[1] / "formats" / "cases" / "findings"


def found(data):
    return [one for check in CHECKS for one in check.findings(Evidence(data))]


@pytest.mark.parametrize(
    ("name", "check", "severity", "words"),
    [
        ("impossible-bandwidth.txt", "impossible-bandwidth", "warning", "967 GiB/s"),
        (
            "more-cores-fewer-iops.csv",
            "more-cores-fewer-iops",
            "warning",
            "4 target cores it gives 0.16",
        ),
        ("perf-unconditioned-write.txt", "unknown-drive-state", "note", "steady state"),
    ],
)
def test_each_check_trips(name, check, severity, words):
    (finding,) = found(nvmelab.load(CASES / name))
    assert (finding.check, finding.severity, words in finding.message) == (check, severity, True)


def test_cores_are_compared_at_the_same_jobs_where_jobs_are_swept_too():
    grid = {(1, 1): 20_000, (1, 8): 100_000, (2, 1): 21_000, (2, 8): 180_000}

    def checks(grid):
        points = (point(iops, initiator_cores=n, jobs=jobs) for (n, jobs), iops in grid.items())
        return [(each.check, each.where) for each in found(dataset(*points))]

    assert checks(grid) == []
    assert checks(grid | {(2, 8): 40_000}) == [
        ("more-cores-fewer-iops", "jobs=8 initiator_cores=2")
    ]


def test_sound_results_pass(tmp_path):
    slower = point(10_000, target_cores=4, target="kernel")
    assert not found(dataset(point(target_cores=1), point(90_000, target_cores=4), slower))
    files = {"perf": (CASES / "perf-unconditioned-write.txt").read_text()}
    files["dataset.toml"] = 'factors.drive_state = "steady"'
    assert not found(nvmelab.load(write(tmp_path, files)))
