import pytest

from nvmelab.planning.spec.plan_file import read_plan


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("12e4567", ["12e4567"]),
        ("6.9,6.10", [6.9, "6.10"]),
        ("2026-08-27", ["2026-08-27"]),
        ("4", [4]),
    ],
)
def test_a_label_that_only_looks_like_a_number_stays_as_it_was_typed(text, values):
    (experiment,) = read_plan("quick", [f"labels.mark={text}", "queue_depth=1"]).experiments
    assert [point.labels["mark"] for point in experiment.grid] == values
