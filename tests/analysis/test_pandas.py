"""What a user does to a frame with pandas changes no answer."""

import io
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nvmelab as nl
from nvmelab.model.errors import EmptyAnswer
from tests.analysis.test_pairing import campaign


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


def with_prices(frame):
    name = f"price_{len(frame.columns)}"
    prices = pd.DataFrame({"point": frame["point"], name: range(len(frame))})
    return frame.merge(prices, on="point")


STEPS = {
    "assign": lambda frame: frame.assign(kiops=frame["iops"] / 1000),
    "assign lists": lambda frame: frame.assign(tags=[["a"]] * len(frame)),
    "merge": with_prices,
    "concat": lambda frame: pd.concat([frame[1::2], frame[::2]]),
    "concat with a new index": lambda frame: pd.concat([frame[1:], frame[:1]], ignore_index=True),
    "sort": lambda frame: frame.sort_values("iops", ascending=False),
    "shuffle": lambda frame: frame.sample(frac=1, random_state=1),
    "reverse": lambda frame: frame[::-1].reset_index(drop=True),
    "convert_dtypes": lambda frame: frame.convert_dtypes(),
    "csv": through_csv,
}
# For each study: a factor, its base and its new value.
CHANGES = {
    "intel-23.01": ("target", "kernel", "spdk"),
    "vm-sample": ("target", "kernel", "spdk"),
    "shuffled rounds": ("build", "old", "new"),
}


@cache
def points_of(study):
    if study != "shuffled rounds":
        return nl.with_doubts(nl.load(study))
    with tempfile.TemporaryDirectory() as folder:
        return nl.load(campaign(Path(folder))).points


def in_order(frame, *columns):
    table = frame.reindex(columns=list(columns)).astype(object).where(frame.notna(), None)
    rows = table.map(lambda cell: float(f"{cell:.6g}") if isinstance(cell, float | int) else cell)
    return sorted(map(str, rows.to_numpy().tolist()))


def answers(frame, study):
    factor, base, new = CHANGES[study]
    weighed = ("base_point", "point", "ratio", "ratio_low", "ratio_high", "verdict")
    ratios = nl.ratio(frame, "iops", factor=factor, base=base, new=new)
    return {
        "ratio": in_order(ratios, *weighed, "paired_rounds"),
        "effects": in_order(nl.effects(frame, ["iops"]), "factor", "load", *weighed),
        "findings": list(nl.findings(frame, 10)["sentence"]),
        "size": in_order(nl.size(frame, at_least={"iops": 100}), "point"),
    }


@cache
def plain_answers(study):
    return answers(points_of(study), study)


@pytest.mark.parametrize("study", CHANGES)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(steps=st.lists(st.sampled_from(list(STEPS)), min_size=2, max_size=5))
def test_no_chain_of_steps_changes_an_answer(study, steps):
    frame = points_of(study)
    for step in steps:
        frame = STEPS[step](frame)
    assert all(plain_answers(study).values())
    assert answers(frame, study) == plain_answers(study)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("study", CHANGES)
def test_no_single_step_changes_an_answer(study, step):
    assert answers(STEPS[step](points_of(study)), study) == plain_answers(study)


def test_after_concat_each_dataset_keeps_its_pairs():
    def pairs(frame):
        rows = nl.ratio(frame, "lat_mean_us", factor="initiator", base="kernel", new="spdk")
        return in_order(rows, "dataset", "base_point", "point", "ratio")

    frames = [nl.load(name).points for name in ("intel-23.01", "optane-2018", "vm-sample")]
    assert all(map(pairs, frames))
    assert pairs(pd.concat(frames)) == sorted(row for frame in frames for row in pairs(frame))


def test_a_result_rescaled_away_from_its_interval_is_an_error():
    points = points_of("shuffled rounds")
    in_thousands = points.assign(iops=points["iops"] / 1000)
    for ask in (
        lambda frame: nl.ratio(frame, "iops", factor="build", base="old", new="new"),
        lambda frame: nl.effects(frame, ["iops"]),
        lambda frame: nl.size(frame, at_least={"iops": 1}),
        lambda frame: nl.plot(frame, x="build", y="iops"),
        nl.findings,
    ):
        with pytest.raises(nl.InputError, match="iops lie outside their interval"):
            ask(in_thousands)


def test_an_empty_answer_says_why():
    frame = pd.DataFrame({"target": ["kernel", "spdk"], "jobs": [1, 4], "iops": [10.0, 20.0]})
    with pytest.warns(EmptyAnswer, match=r"also differ in jobs \(1 against 4\)"):
        assert nl.ratio(frame, "iops", factor="target", base="kernel", new="spdk").empty
    with pytest.warns(EmptyAnswer, match=r"No point has jobs 2\. Its values: 1, 4"):
        assert nl.select(frame, "jobs=2").empty
    with pytest.warns(EmptyAnswer, match="Values of jobs: 1, 4"):
        assert nl.select(frame, "jobs > 4").empty
    with pytest.raises(nl.InputError, match=r"No point has jobs 8\. Its values: 1, 4"):
        nl.ratio(frame, "iops", factor="jobs", base=1, new=8)


def test_ratio_and_compare_find_the_same_pairs_among_intels_initiators():
    data, change = nl.load("intel-23.01"), ("initiator", "kernel", "spdk")
    ratios = nl.ratio(data.points, "lat_mean_us", factor=change[0], base=change[1], new=change[2])
    compared = nl.compare(data, factor=change, metrics="lat_mean_us")
    compared = compared.rename(columns={"new_point": "point"}).dropna(subset="ratio")
    columns = ("base_point", "point", "ratio")
    assert len(ratios) >= 3 and in_order(ratios, *columns) == in_order(compared, *columns)


def typed(path, **columns):
    """The points of a table with three repeats, whose results differ by one unit."""
    rows = pd.DataFrame(columns).merge(pd.DataFrame({"repeat": [1, 2, 3]}), how="cross")
    for result in {"iops", "lat_mean_us", "p99_us"} & set(columns):
        rows[result] += rows["repeat"].map({1: 0, 2: -1, 3: 1})
    rows.to_csv(path, index=False)
    return nl.load(path).points


def by_drive(frame, result="iops"):
    return nl.ratio(frame, result, factor="drive", base="oak", new="elm")


def test_a_percentile_that_has_only_bounds_is_rescaled_with_them(tmp_path):
    points = typed(tmp_path / "t.csv", drive=["oak", "elm"], p99_us=[200, 150])
    points.loc[points["drive"] == "elm", ["p99_us", "p99_us_low", "p99_us_high"]] *= 10
    assert by_drive(points, "p99_us")[["ratio", "verdict"]].values.tolist() == [[7.5, "worse"]]


def test_a_shifted_result_keeps_its_spread(tmp_path):
    def verdict(points):
        return by_drive(points, "lat_mean_us")[["ratio_low", "ratio_high"]].values[0]

    whole = typed(tmp_path / "whole.csv", drive=["oak", "elm"], lat_mean_us=[84, 85])
    whole[["lat_mean_us", "lat_mean_us_low", "lat_mean_us_high"]] -= 80
    added = typed(tmp_path / "added.csv", drive=["oak", "elm"], lat_mean_us=[4, 5])
    assert verdict(whole) == pytest.approx(verdict(added)) and verdict(whole)[0] < 1


@pytest.mark.parametrize("file_name", ["{drive}-{firmware}.csv", "results.csv"])
def test_labels_given_before_concat_are_factors_whatever_the_files_are_called(tmp_path, file_name):
    frames = []
    for drive, firmware, iops in [
        ("oak", "a", 1000),
        ("oak", "b", 800),
        ("elm", "a", 2000),
        ("elm", "b", 1600),
    ]:
        path = tmp_path / f"{drive}{firmware}" / file_name.format(drive=drive, firmware=firmware)
        path.parent.mkdir()
        points = typed(path, drive=drive, jobs=[1, 2], iops=[iops, 2 * iops])
        frames.append(points.assign(firmware=firmware))
    both = pd.concat(frames)
    assert list(by_drive(both)["ratio"]) == [2] * 4
    assert list(nl.ratio(both, "iops", factor="firmware", base="a", new="b")["ratio"]) == [0.8] * 4
    assert set(nl.effects(both)["factor"]) == {"drive", "firmware", "jobs"}
    assert len(nl.size(both, at_least={"iops": 1})) == 4
    assert any("firmware" in each for each in nl.findings(both)["sentence"])


def test_a_column_that_was_added_before_saving_is_no_factor_after_loading(tmp_path):
    points = typed(
        tmp_path / "t.csv", drive=["oak", "elm"] * 2, jobs=[1, 1, 2, 2], iops=[10, 20, 30, 60]
    )
    points.assign(kiops=points["iops"] / 1000).to_csv(tmp_path / "saved.csv", index=False)
    assert list(by_drive(nl.load(tmp_path / "saved.csv").points)["ratio"]) == [2, 2]


def test_pairs_that_are_lost_with_the_declarations_are_not_lost_in_silence():
    frame = pd.DataFrame({"drive": ["oak", "elm"] * 2, "jobs": [1, 1, 2, 2], "iops": [1, 2, 3, 9]})
    with pytest.warns(UserWarning, match=r"Some points have no pair.*band \(0 against 1\)"):
        assert len(by_drive(frame.assign(band=frame["iops"] // 5))) == 1


def test_experiments_that_keep_points_apart_are_named():
    rows = {"experiment": ["a", "b", "c"], "drive": ["oak", "oak", "elm"], "iops": [1.0, 2, 3]}
    with pytest.warns(EmptyAnswer, match=r"also differ in experiment \(a against c\)"):
        assert by_drive(pd.DataFrame(rows)).empty


@pytest.mark.parametrize(
    "answer",
    [
        by_drive,
        nl.effects,
        nl.findings,
        lambda frame: nl.size(frame, at_least={"iops": 1}),
        lambda frame: nl.along(frame, "jobs"),
    ],
)
def test_two_datasets_of_one_name_need_a_label(tmp_path, answer):
    frames = []
    for folder, jobs, iops in [
        ("a", [1, 1, 2, 2], [10, 20, 30, 60]),
        ("b", [2, 2, 1, 1], [90] * 4),
    ]:
        (tmp_path / folder).mkdir()
        path = tmp_path / folder / "results.csv"
        frames.append(typed(path, drive=["oak", "elm"] * 2, jobs=jobs, iops=iops))
    with pytest.raises(nl.InputError, match=r"Two datasets are called 'results'.*Label each"):
        answer(pd.concat(frames))
