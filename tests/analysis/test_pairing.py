"""Verdicts on campaigns whose rounds were shuffled, from the folder to each way of asking."""

import math
import shutil

import msgspec
import pytest
from scipy import stats

import nvmelab as nl
from nvmelab.model.campaign import Campaign, HostRecord, Point, Run
from nvmelab.model.rig import Rig
from tests.formats.made import job, report, write

# The rig's speed swings by a third from round to round, and the new build loses a tenth of it.
OLD = [90_000, 120_000, 100_000, 80_000, 115_000, 95_000]
NEW = [81_300, 107_500, 90_400, 71_700, 103_900, 85_200]
BUILDS = ("build", "old", "new")


def campaign(folder, old=OLD, new=NEW, *, shuffled=True, late=(), start_s=0, **settings):
    """`late` names the new build's repeats that were made up for after their rounds."""
    points, files = [], {}
    for build, rates in (("old", old), ("new", new)):
        factors = {"pattern": "randread", "queue_depth": 8, "build": build}
        asked = {"repeats": len(rates)} | settings
        points.append(Point(id=build, experiment="e", factors=factors, settings=asked))
        for repeat, iops in enumerate(rates, 1):
            in_turn = shuffled and not (build == "new" and repeat in late)
            run = Run(
                point=build,
                experiment="e",
                factors=factors,
                status="ok",
                repeat=repeat,
                attempt=1,
                invocation=1,
                hosts={"h": HostRecord(role="both", window_s=(start_s, start_s + 10))},
                round=f"e/{repeat}" * in_turn,
            )
            files[f"runs/{build}/{repeat}-1/run.json"] = msgspec.json.encode(run)
            bins = {int(8e9 / iops): iops * 10}
            files[f"runs/{build}/{repeat}-1/h/fio.json"] = report(job(bins))
    record = Campaign(nvmelab="0", origin="measured", plan="p", rig=Rig(), points=points)
    return write(folder, files | {"campaign.json": msgspec.json.encode(record)})


def ratio(points, result="iops"):
    return nl.ratio(points, result, factor="build", base="old", new="new").iloc[0]


def compared(folder, **options):
    return nl.comparison(folder, factor=BUILDS, metrics="iops", **options)


def test_a_loss_within_the_drift_is_found_by_ratio_compare_effects_and_page_one(tmp_path):
    data = nl.load(campaign(tmp_path))
    found = compared(data, fail_over_pct=5)
    rows = [ratio(data.points), found.rows.iloc[0], nl.effects(data.points, ["iops"]).iloc[0]]
    logs = [math.log(new / old) for old, new in zip(OLD, NEW, strict=True)]
    low, high = map(math.exp, stats.ttest_1samp(logs, 0).confidence_interval(1 - 0.05 * 5 / 6))
    for row in rows:
        assert (row["verdict"], row["paired_rounds"], row["ratio"]) == (
            "worse",
            6,
            pytest.approx(0.9),
        )
        assert (row["ratio_low"], row["ratio_high"]) == pytest.approx((low, high), abs=3e-4)
    assert (found.gate, found.caveat) == ("fail", "")
    assert any(value == pytest.approx(0.9, abs=0.02) for value in nl.findings(data.points)["value"])
    assert ratio(data.points, "p99_us")["verdict"] == "worse"


def test_rounds_in_the_plans_order_are_not_paired(tmp_path):
    data = nl.load(campaign(tmp_path, shuffled=False))
    found = compared(data)
    for row in (ratio(data.points), found.rows.iloc[0]):
        assert row["verdict"] == "~" and math.isnan(row["paired_rounds"])
    assert "drift between them cannot be excluded" in found.caveat


def test_separate_campaigns_say_that_they_cannot_exclude_drift(cli, tmp_path):
    sides = [campaign(tmp_path / side / "same-name") for side in ("before", "after")]
    done = cli("compare", *sides)
    assert "measured separately, so drift between them cannot be excluded" in done.stderr
    assert "paired_rounds" not in done.stdout
    done = cli("compare", sides[0], "--factor", *BUILDS, "--fail-over", "5")
    assert done.returncode == 1 and "paired_rounds" in done.stdout and "drift" not in done.stderr


def test_runs_that_only_one_side_has_cannot_make_a_verdict(tmp_path):
    """One side stops after three rounds, and then the rig slows down."""
    same = [100_000, 100_300, 99_800]
    slowed = [100_100, 100_100, 99_900, *[80_000 + 10 * n for n in range(7)]]
    assert (
        ratio(nl.load(campaign(tmp_path / "a", same, slowed, shuffled=False)).points)["verdict"]
        == "worse"
    )
    data = nl.load(campaign(tmp_path / "b", same, slowed))
    for row in (ratio(data.points), compared(data).rows.iloc[0]):
        assert (row["verdict"], row["paired_rounds"]) == ("~", 3)


@pytest.mark.parametrize(("late", "rounds"), [((2,), 5), ((1, 2, 3, 4, 5), 0)])
def test_a_run_that_missed_its_round_is_not_paired(tmp_path, late, rounds):
    found = compared(campaign(tmp_path, late=late))
    assert found.rows["paired_rounds"].fillna(0).tolist() == [rounds]
    assert bool(found.caveat) == (not rounds)


def test_each_of_several_campaigns_brings_its_own_rounds_and_a_copy_none(tmp_path):
    campaign(tmp_path / "a", OLD[:3], NEW[:3])
    campaign(tmp_path / "b", OLD[3:], NEW[3:], start_s=1000)
    shutil.copytree(tmp_path / "b", tmp_path / "b copy")
    row = ratio(nl.load(tmp_path).points)
    assert (row["verdict"], row["paired_rounds"]) == ("worse", 6)


def test_stopping_early_widens_the_paired_interval_alike_in_ratio_and_compare(tmp_path):
    fixed = ratio(nl.load(campaign(tmp_path / "fixed")).points)
    data = nl.load(campaign(tmp_path / "adaptive", precision_pct=2))
    assert (
        ratio(data.points)["ratio_low"] == compared(data).rows["ratio_low"][0] < fixed["ratio_low"]
    )


def test_a_selection_keeps_its_rounds_and_so_does_a_rescaled_result(tmp_path):
    points = nl.load(campaign(tmp_path)).points
    assert (
        ratio(points.query("iops > 0").sort_values("iops").reset_index(drop=True))["paired_rounds"]
        == 6
    )
    scaled = points.assign(**{n: points[n] * [1, 2] for n in ("iops", "iops_low", "iops_high")})
    assert ratio(scaled)["ratio"] == pytest.approx(1.8) and ratio(scaled)["paired_rounds"] == 6


def test_an_undecided_gate_counts_the_rounds_that_pairing_needs(tmp_path):
    new = [int(old * share) for old, share in zip(OLD, (0.95, 1.01, 0.98), strict=False)]
    found = compared(campaign(tmp_path, OLD[:3], new), fail_over_pct=5)
    assert found.gate == "undecided" and 4 <= found.rows["repeats_needed"][0] <= 8
