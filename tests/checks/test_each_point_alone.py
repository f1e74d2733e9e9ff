"""What a check finds in a point does not depend on the unrelated points beside it."""

from dataclasses import fields, replace
from functools import cache

import pandas as pd
import pytest
from msgspec import structs

import nvmelab
from nvmelab.checks.doubts import with_doubts
from nvmelab.checks.evidence import Evidence
from nvmelab.checks.findings import CHECKS
from nvmelab.model.layers import UNMAPPED
from tests.checks import test_checks, test_in_effect
from tests.checks.made import cpu, dataset, fact, point
from tests.checks.test_checks import BY_NAME, WRITES, with_runs

BLANK, WRITTEN = "1000", "9000000"  # SMART's units, on a drive of 1 TB.
LOCAL = {"transport": "pcie", "target": None, "queue_depth": 128}


def drive(serial, units_written):
    facts = {"size_bytes": str(10**12), "units_written": units_written}
    return [fact("drive", serial, key, value) for key, value in facts.items()]


def on_drives(inventory, **points):
    """One campaign, with a point on each drive."""
    data = dataset(
        *(point(drive=serial, **LOCAL, **own) for serial, own in points.items()),
        inventory=inventory,
        cpu=[cpu("both")],
    )
    data.stack = pd.DataFrame(
        fact("uses", "drive", serial, "0", source=source)
        for number, serial in enumerate(points, start=1)
        for source in data.runs.loc[data.runs["point"] == f"p{number}", "source"]
    )
    return data


def through_a_fault(**columns):
    return dataset(point(**columns), faults=[{"second": 0, "iops": 0, "outage_s": 10}])


def profiled(layer):
    stacks = pd.DataFrame([{"point": "p1", "host": "host", "layer": layer, "samples": 9}])
    return replace(dataset(), call_stacks=stacks)


def unprepared_import(state):
    data = dataset(point(**WRITES, backing=None, drive_state=state))
    data.points["origin"] = "imported"
    return data


def with_more_cores(iops):
    return dataset(point(target_cores=1), point(iops, target_cores=2))


# A check, how to make a dataset, and from what to trip it and not to.
CASES = [
    *{name: (name, *rest) for name, _, _, *rest in test_checks.CASES}.values(),
    *(case[:4] for case in test_in_effect.CASES),
    ("fell-behind", with_runs(offered_iops=1e6, fell_behind=...), "true", "false"),
    ("no-schedule", with_runs(offered_iops=1e5, scheduled_p99_us=...), None, 900),
    ("stalls-hidden", with_runs(offered_iops=1e5, offered_by=...), "fio options", None),
    ("impossible-bandwidth", with_runs(iops=...), 1e8, 1e5),
    ("more-cores-fewer-iops", with_more_cores, 1e4, 2e5),
    ("unknown-drive-state", unprepared_import, None, "steady"),
    ("no-failover", lambda ms: through_a_fault(paths=2, pause_ms=ms), 10_000, 100),
    ("fault-missed", lambda pct: through_a_fault(path_shares_pct=pct), "0 / 100", "50 / 50"),
    ("unmapped-profile", profiled, UNMAPPED, "block layer"),
    (
        "governor",
        lambda name: dataset(inventory=[fact("setting", "", "governor", name)]),
        *("powersave", "performance"),
    ),
    (
        "debug-build",
        lambda debug: dataset(stack=[fact("spdk", "", "debug", debug)]),
        *("yes", "no"),
    ),
]


@cache
def stranger():
    """A healthy campaign on a host of the same name, with another stack, drive and NUMA layout."""
    nodes = [fact("numa", "0", "cpus", "4-7"), fact("numa", "1", "cpus", "0-3")]
    return dataset(
        point(),
        point(900_000, target="kernel", drive_state="filled", block_kib=8),
        inventory=[*nodes, *drive("OTHER", WRITTEN), fact("spdk", "", "debug", "no")],
        stack=[fact("setting", "", "governor", "performance"), fact("uses", "drive", "OTHER", "0")],
    )


def renamed(data, number):
    """As another campaign in the same folder, whose points, runs and invocations are its own."""
    changes = {
        "point": lambda ids: ids.astype(str) + f"-{number}",
        "experiment": lambda names: names.astype(str) + f"-{number}",
        "source": lambda sources: f"{number}/" + sources.astype(str),
        "invocation": lambda numbers: numbers + 10 * number,
    }
    frames = {
        name: frame.assign(**{key: changes[key](frame[key]) for key in changes if key in frame})
        for name, frame in frames_of(data).items()
        if len(frame)
    }
    (campaign,) = data.campaigns
    points = tuple(structs.replace(each, id=f"{each.id}-{number}") for each in campaign.points)
    return replace(data, **frames, campaigns=(structs.replace(campaign, points=points),))


def frames_of(data):
    values = {field.name: getattr(data, field.name) for field in fields(data)}
    return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}


def together(*parts):
    frames = {
        name: pd.concat(filled, ignore_index=True)
        for name in frames_of(parts[0])
        if (filled := [getattr(part, name) for part in parts if len(getattr(part, name))])
    }
    return replace(parts[0], **frames, campaigns=tuple(part.campaigns[0] for part in parts))


def found(name, data):
    """The findings, at a point's id in place of its name, which tells it from the others."""
    seen = Evidence(data)
    ids = dict(zip(seen.points["where"], seen.points["point"], strict=True))
    return {
        (ids.get(one.where, one.where), one.severity, one.message)
        for one in BY_NAME[name].findings(seen)
    }


def test_every_check_is_tried():
    tried = {*test_checks.TRIED_ON_FILES, *(case[0] for case in CASES)}
    assert tried == {check.name for check in CHECKS}


@pytest.mark.parametrize(("name", "make", "bad", "good"), CASES, ids=[case[0] for case in CASES])
def test_other_points_switch_no_finding_on_or_off(name, make, bad, good):
    tripping, quiet, other = map(renamed, (make(bad), make(good), stranger()), (1, 2, 3))
    alone = found(name, tripping)
    assert alone and found(name, together(tripping, quiet, other)) == alone
    assert not found(name, together(quiet, other))


def findings_on(serial, data):
    (own,) = data.points.loc[data.points["drive"] == serial, "point"]
    findings = nvmelab.check(data, folded=False).query("points == @own", local_dict={"own": own})
    return dict(zip(findings["check"], findings["message"], strict=True))


@pytest.mark.parametrize(
    ("units", "state", "other_units", "other_state", "warns"),
    [
        (BLANK, None, WRITTEN, "steady", True),
        (WRITTEN, None, BLANK, None, False),
        (WRITTEN, "purged", BLANK, None, True),
        (BLANK, "filled", BLANK, None, False),
    ],
)
def test_a_second_drive_changes_nothing_for_the_first(
    units, state, other_units, other_state, warns
):
    first = {"drive_state": state}
    alone = findings_on("A", on_drives(drive("A", units), A=first))
    assert ("unwritten-reads" in alone) == warns and "limit-drives" in alone
    inventory = drive("A", units) + drive("B", other_units)
    both = on_drives(inventory, A=first, B={"drive_state": other_state, "iops": 500_000})
    assert findings_on("A", both) == alone


def test_page_one_says_which_findings_rest_on_a_blank_drive():
    inventory = drive("A", BLANK) + drive("B", WRITTEN)
    data = on_drives(inventory, A={"drive_state": None, "iops": 900_000}, B={})
    writes = dataset(point(drive="B", **LOCAL, **WRITES))
    page = nvmelab.findings(with_doubts(together(data, renamed(writes, 1))))
    on_blank = ["p1" in points for points in page["points"]]
    assert on_blank[0] and not all(on_blank)
    assert page["sentence"].str.contains("blocks never written").tolist() == on_blank
