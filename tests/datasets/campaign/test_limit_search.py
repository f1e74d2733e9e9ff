"""A stored search for the most IOPS within a limit, from its files to page one."""

import msgspec
from msgspec.structs import replace

import nvmelab
from nvmelab.checks.doubts import with_doubts
from nvmelab.model.campaign_reading import read_campaign
from tests.datasets.campaign.test_campaign import add_run, campaign
from tests.formats.made import job, report

LIMIT = {"p99_us": 500}


def test_an_answer_that_leaves_out_a_stall_says_so(tmp_path):
    """Each load's two initiators deliver its rate for 10 s, at these latencies in its runs."""
    loads = {
        "peak": (2000, [5000]),
        "kept": (1000, [490, 4000, 490, 490]),
        "over": (1010, [600] * 2),
    }
    record = read_campaign(campaign(tmp_path, ids=loads))
    points = []
    for point in record.points:
        rate, latencies_us = loads[point.id]
        settings = {"repeats": len(latencies_us)}
        if point.id == "peak":
            factors = point.factors | {"latency_limit": "p99 ≤ 500 µs"}
            own = {"follow_ups": ({"limit": LIMIT},), "factors": factors}
        else:
            own = {"made_from": "peak", "factors": point.factors | {"offered_iops": rate}}
            settings |= {"offered_iops": rate, "limit": LIMIT}
        points.append(replace(point, settings=settings, **own))
        for repeat, us in enumerate(latencies_us, start=1):
            folder = add_run(tmp_path, repeat, point=point.id)
            for host in "ab":
                (folder / host / "fio.json").write_text(report(job({1000 * us + repeat: 5 * rate})))
    (tmp_path / "campaign.json").write_bytes(msgspec.json.encode(replace(record, points=points)))
    data = nvmelab.load(tmp_path)
    assert data.points["iops_at_limit"].dropna().tolist() == [1000]
    (warning,) = data.findings.query("check == 'limit-stalls'").itertuples()
    assert warning.where == "peak" and "1 of 4 runs stalled" in warning.message
    sentence = nvmelab.findings(with_doubts(data))["sentence"][0]
    assert "within p99 ≤ 500 µs is 1,000 IOPS" in sentence
    assert "leaves out runs that stalled" in sentence
