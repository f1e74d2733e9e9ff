"""What the verdicts see, and what they leave alone. tests/stats/test_simulations.py has rates."""

import math
import random

import pandas as pd
import pytest

import nvmelab as nl
from bench.simulate_verdicts import WITH_P99, Family, everywhere, mixed
from nvmelab.analysis.changes import BoundedChange, Change
from nvmelab.analysis.verdicts import judge
from nvmelab.model.columns import column
from nvmelab.stats.ratios import Ratio, Sample

FALLING = [199_167, 197_656, 195_239, 193_156, 191_371, 190_418, 188_221, 186_393]
FALLING_ON = [185_711, 184_074, 182_699, 180_304, 179_203, 177_566, 175_205, 174_681]


def change(base, new, result="iops", **options):
    base, new = Sample.of(base), Sample.of(new)
    return Change(column(result), new.mean / base.mean, base, new, **options)


def verdicts(changes):
    return [each.verdict for each in judge(changes, None)]


def table(path, runs_by_depth, seed=None):
    """A CSV file of runs. With a seed, its rows are in a random order."""
    rows = [
        {"pattern": "randwrite", "queue_depth": depth, "repeat": repeat, "iops": iops}
        for depth, runs in runs_by_depth.items()
        for repeat, iops in enumerate(runs, 1)
    ]
    if seed:
        random.Random(seed).shuffle(rows)
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def test_fourfold_is_seen_at_twelve_points_whose_base_scatters_by_a_quarter(tmp_path):
    levels = {depth: 300 * depth for depth in range(1, 13)}
    old = {depth: [level * x for x in (0.75, 1, 1.25)] for depth, level in levels.items()}
    new = {depth: [level * x for x in (3.84, 4, 4.16)] for depth, level in levels.items()}
    rows = nl.compare(table(tmp_path / "old.csv", old), table(tmp_path / "new.csv", new))
    assert rows["verdict"].tolist() == ["better"] * 12


@pytest.mark.parametrize("noise_pct", [everywhere(2), mixed])
@pytest.mark.parametrize("others", [0, 2, 59])
def test_a_fivefold_upgrade_is_seen_alone_and_among_unchanged_points(others, noise_pct):
    upgrade = change([5_100, 6_900, 6_200], [30_500, 33_800, 31_900])
    unchanged = Family(noise_pct, points=others).draw(random.Random(1))
    assert verdicts([upgrade, *unchanged]) == ["better"] + ["~"] * others


def test_three_quiet_paired_rounds_keep_their_power_in_a_large_noisy_family():
    quiet = change([100_000, 100_300, 99_800], [90_200, 89_900, 90_000], paired=True)
    noisy = Family(lambda rng, point: (10, 10), points=200, paired=True).draw(random.Random(1))
    assert verdicts([quiet, *noisy]) == ["worse"] + ["~"] * 200


def test_a_noisy_point_does_not_borrow_the_calm_of_its_family():
    noisy = change([100, 125, 80], [70, 90, 55])
    assert verdicts([noisy, *Family().draw(random.Random(1))])[0] == "~"


def test_runs_that_happen_to_be_identical_are_not_taken_as_exact():
    rounded = change([100] * 3, [99] * 3)
    assert verdicts([rounded, *Family().draw(random.Random(1))])[0] == "~"


@pytest.mark.parametrize("paired", [False, True])
def test_the_order_of_the_changes_alters_nothing(paired):
    rng = random.Random(1)
    changes = Family(mixed, results=WITH_P99, changed=10, ratio=0.9, paired=paired).draw(rng)
    changes += [change(each.new.values, each.base.values, paired=paired) for each in changes[:5]]
    changes.append(BoundedChange(column("iops"), Ratio(0.8, 0.7, 0.9)))
    expected = judge(changes, 5)
    assert {each.gate for each in expected} == {"pass", "fail", "undecided"}
    order = rng.sample(range(len(changes)), len(changes))
    shuffled = judge([changes[place] for place in order], 5)
    assert list(map(repr, shuffled)) == [repr(expected[place]) for place in order]


def test_swapping_the_sides_inverts_each_interval():
    changes = Family(mixed, repeats=(5, 3)).draw(random.Random(1))
    swapped = [change(each.new.values, each.base.values) for each in changes]
    for forward, back in zip(judge(changes, None), judge(swapped, None), strict=True):
        assert forward.basis.low == pytest.approx(1 / back.basis.high)


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("sides", [(FALLING, FALLING_ON), (FALLING_ON, FALLING)])
def test_a_gap_that_drift_explains_is_undecided_and_says_why(cli, tmp_path, sides, seed):
    files = [table(tmp_path / f"{n}.csv", {32: runs}, seed) for n, runs in enumerate(sides)]
    done = cli("compare", *files, "--fail-over", "2")
    assert done.returncode == 3
    assert "drift steadily enough to explain the gap" in done.stderr
    assert "too few repeats" not in done.stderr


def test_a_gap_far_beyond_the_drift_still_fails():
    [judged] = judge([change(FALLING, [iops / 2 for iops in FALLING])], 5)
    assert (judged.verdict, judged.gate, judged.note) == ("worse", "fail", "")


def test_paired_rounds_see_a_loss_that_is_smaller_than_their_drift():
    [judged] = judge([change(FALLING, [0.94 * iops for iops in FALLING], paired=True)], 5)
    assert (judged.verdict, judged.gate) == ("worse", "fail")


@pytest.mark.parametrize(
    ("base", "new", "verdict", "gate"),
    [
        ([50, 100, 150], [0, 0, 0], "worse", "fail"),
        ([100, 101, 99], [100, 0, 101], "~", "undecided"),
        ([100, 101, 99], [-1, -2, -3], "~", "undecided"),
    ],
)
@pytest.mark.parametrize("paired", [False, True])
def test_runs_without_a_logarithm_never_pass(base, new, verdict, gate, paired):
    [judged] = judge([change(base, new, paired=paired)], 5)
    assert (judged.verdict, judged.gate) == (verdict, gate)


def test_the_repeats_asked_for_are_the_fewest_that_decide():
    others = Family().draw(random.Random(1))

    def judged(repeats):
        sides = Sample(100, 2, repeats), Sample(97, 2, repeats)
        return judge([Change(column("iops"), 0.97, *sides), *others], 5)[0]

    needed = judged(3).repeats_needed
    assert 3 < needed < math.inf
    assert [judged(int(needed) + more).gate for more in (-1, 0)] == ["undecided", "pass"]
