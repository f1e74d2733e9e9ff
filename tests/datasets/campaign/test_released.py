"""Campaigns that earlier versions stored keep opening whole."""

import pytest

import nvmelab
from tests.project.checkout import FORMAT_1, FORMAT_1_EXTENDED


@pytest.mark.parametrize(
    ("folder", "sums", "rows"),
    [
        (
            FORMAT_1,
            {"iops": 14937.6, "p99_us": 1123277.4, "busy_cores": 5.9},
            {"points": 122, "runs": 7, "histograms": 1134, "parts": 7, "timeline": 21, "cpu": 12}
            | {"counters": 580, "stack": 145, "messages": 4, "inventory": 244},
        ),
        (
            FORMAT_1_EXTENDED,
            {"iops": 24119.5, "p99_us": 1228038.1, "busy_cores": 11.6},
            {"points": 108, "runs": 17, "histograms": 3469, "parts": 16, "timeline": 97, "cpu": 31}
            | {"counters": 1048, "stack": 511, "messages": 52, "inventory": 548}
            | {"faults": 199, "call_stacks": 1345},
        ),
    ],
    ids=["first", "extended"],
)
def test_a_stored_campaign_gives_its_results_and_evidence(cli, folder, sums, rows):
    data = nvmelab.load(folder)
    assert data.findings.empty
    assert data.points[list(sums)].sum().to_dict() == pytest.approx(sums, abs=0.05)
    assert {name: len(getattr(data, name)) for name in rows} == rows
    assert "vm-sample on vm: stopped" in cli("status", folder).stdout
