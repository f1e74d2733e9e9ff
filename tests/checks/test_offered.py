import pytest

import nvmelab
from tests.checks.made import dataset, point


def offered(iops, rate, **columns):
    marks = {"offered_iops": rate, "fell_behind": "false", "scheduled_p99_us": 950}
    return point(iops, fill=0.05, **marks | columns)


def found(*points):
    return nvmelab.check(dataset(*points)).set_index("check")


def test_a_point_that_met_its_rate_is_not_warned_of():
    checks = found(offered(100_000, 100_000))
    assert set(checks["severity"]) == {"note"}
    assert "delivers the 100,000 IOPS" in checks.loc["limit-offered-load", "message"]


def test_one_run_that_fell_behind_marks_its_point():
    data = dataset(offered(900, 900, each=[{}, {"iops": 217, "fell_behind": "true"}]))
    assert data.points["fell_behind"].tolist() == ["true"]
    assert "fell-behind" in nvmelab.with_doubts(data)["doubted_by"][0]
    message = nvmelab.check(data).set_index("check").loc["fell-behind", "message"]
    assert message == "It delivered 217 of the 900 IOPS offered, which is 24%."
    assert nvmelab.limits(data)["limit"][0] != "offered load"


@pytest.mark.parametrize(
    ("by", "check", "other"),
    [(None, "no-schedule", "stalls-hidden"), ("fio options", "stalls-hidden", "no-schedule")],
)
def test_percentiles_without_a_schedule_are_said_to_hide_stalls(by, check, other):
    checks = found(offered(1000, 1000, scheduled_p99_us=None, offered_by=by)).index
    assert check in checks and other not in checks
