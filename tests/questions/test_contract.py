"""What every question must do, whatever it asks."""

import math
import re
from functools import cache

import pandas as pd
import pytest

import nvmelab as nl
from nvmelab.questions.question import Finding, Study, questions
from tests.analysis import made
from tests.project.checkout import ROOT

DATASETS = ["vm-sample", "intel-23.01", "hitachi-2018", "optane-2018"]
each_question = pytest.mark.parametrize("question", questions(), ids=lambda q: type(q).__name__)


@cache
def loaded(name):
    data = nl.load(name)
    return data, nl.with_doubts(data)


def answers(question, points, data=None):
    return list(question.findings(Study(points, data)))


def test_each_question_has_an_order_of_its_own():
    orders = [question.order for question in questions()]
    assert orders == sorted(set(orders)) and len(orders) >= 6


@each_question
@pytest.mark.parametrize("name", DATASETS)
def test_an_answer_is_a_short_sentence_on_points_that_exist(question, name):
    data, points = loaded(name)
    tenants = data.split_tenants().points if data.split_tenants else points
    ids = {*points["point"], *tenants["point"]}
    owned = question.owns(Study(points).all_points)
    assert owned.dtype == bool and len(owned) == len(points)
    for finding in answers(question, points, data):
        assert isinstance(finding, Finding) and math.isfinite(finding.value)
        assert finding.sentence.endswith(".")
        assert not re.search(r"\b(nan|inf|noise)\b", finding.sentence.lower())
        assert finding.y, "Page one needs the result that it speaks of, so as not to repeat it."
        assert finding.points and {*finding.points, *finding.around} <= ids


@each_question
def test_no_answer_rests_on_points_with_an_error(question):
    data, points = loaded("vm-sample")
    doubted = points.assign(doubt="error")
    rests_on = {point for each in answers(question, doubted, data) for point in each.points}
    assert not rests_on & set(points.loc[points["tenant"].isna(), "point"])


@each_question
@pytest.mark.parametrize("rows", [0, 2])
def test_a_question_that_was_not_asked_has_no_answer_and_owns_nothing(question, rows):
    bare = pd.DataFrame({"iops": [1000.0, 2000.0], "jobs": [1, 2]})[:rows]
    assert answers(question, bare) == []
    assert not question.owns(Study(bare).all_points).any()


@pytest.mark.parametrize("name", DATASETS)
def test_findings_are_page_one(name, monkeypatch, tmp_path):
    items = made.run_notebooks(monkeypatch, tmp_path, name, only="00-")
    page_one = [item["text"] for item in items if item["kind"] == "headline"]
    assert page_one and list(nl.findings(loaded(name)[0])["sentence"]) == page_one


def test_each_question_answers_once_before_any_answers_twice():
    data, points = loaded("vm-sample")
    firsts = [each[0].sentence for q in questions() if (each := answers(q, points, data))]
    assert len(firsts) >= 5
    said = nl.findings(data, len(firsts))["sentence"]
    assert all(each.startswith(first) for each, first in zip(said, firsts, strict=True))


def test_the_manuals_example_answers():
    questions()  # They are found once, before the example's class exists.
    manual = (ROOT / "docs/extending.md").read_text().partition("## Adding a question")[2]
    space = {}
    exec(manual.split("```")[1].removeprefix("python"), space)
    rows = [{"block_kib": 4, "lat_mean_us": 80}, {"block_kib": 128, "lat_mean_us": 240}]
    (finding,) = answers(space["BlockCost"](), made.points(rows))
    assert finding.sentence == "At 128 KiB, random reads take 3 times as long as at 4 KiB."
    assert finding.points == ["p0", "p1"]
