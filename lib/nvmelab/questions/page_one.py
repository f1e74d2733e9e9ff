"""What page one holds: the scorecard, the answers to a plan's questions, and a few sentences."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import pandas as pd

from nvmelab.analysis.scorecard import Scorecard
from nvmelab.checks.doubts import with_doubts
from nvmelab.model.dataset import Dataset
from nvmelab.model.errors import InputError, say_why_empty
from nvmelab.model.factors import values
from nvmelab.model.flushes import is_flushed
from nvmelab.model.words import as_text
from nvmelab.questions.factor_effects import factor_effects, spoken_topics
from nvmelab.questions.flush_latency import flush_latency
from nvmelab.questions.history import History
from nvmelab.questions.memory import is_of_memory
from nvmelab.questions.peaks import peaks
from nvmelab.questions.question import Finding, Question, Study, questions, unowned

MOST_FINDINGS = 5
NO_CELLS = (
    "No point has a result for the scorecard. Those of tenants, faults and offered loads have "
    "their own tables in the report, and `nvmelab table` gives them as data."
)
# By check: what a sentence must add, since its number would mislead without it.
_WARNINGS = {
    "unwritten-reads": "This may include reads of blocks never written, which are too fast.",
    "limit-stalls": "This leaves out runs that stalled.",
}

By = str | Sequence[str] | None


def scorecard(
    frame: Dataset | pd.DataFrame,
    *,
    by: By = None,
    base: str | float | None = None,
    result: str | None = None,
) -> pd.DataFrame:
    """Every system on every workload: a row for each cell, with its `ratio` to the `base`.

    `by` sets each value of those factors against its base with all else the same. `result` takes
    the place of throughput, latency and CPU. A dataset brings its checks, and any `by` and `base`
    of its own. A frame has doubts only if it is from `with_doubts`.

    >>> cells = scorecard(nvmelab.load("optane-2018"), result="lat_mean_us")
    >>> cells[["system", "value", "ratio"]].round(2).to_numpy().tolist()
    [['kernel driver', 14.32, nan], ['SPDK driver', 6.35, 0.44]]
    """
    cells = scorecard_of(study_of(frame), by, base, result).frame()
    if cells.empty:
        say_why_empty(NO_CELLS)
    return cells


def findings(
    frame: Dataset | pd.DataFrame,
    most: int = MOST_FINDINGS,
    *,
    points: pd.DataFrame | None = None,
    by: By = None,
    base: str | float | None = None,
    workloads: bool = True,
    limits: pd.DataFrame | None = None,
    seconds: pd.DataFrame | None = None,
    tenants: pd.DataFrame | None = None,
    layers: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Page one of a dataset, or of some of its `points`: each `sentence`, `value` and `points`.

    There are at `most` so many. `around`, `x` and `y` are the points and columns of a figure of
    each. `by` and `base` are as for `scorecard`. Without `workloads`, only the main workload's
    peak is given.

    A frame in place of the dataset gives what its rows alone show. It has no doubts unless it is
    from `with_doubts`, and no evidence but the tables that are given: those of `limits`,
    `over_time`, `Page.tenants` and `cpu_layers`.

    >>> findings(nvmelab.load("optane-2018"), 1)["value"].round(2).tolist()
    [0.44]
    """
    tables = {"limits": limits, "seconds": seconds, "tenants": tenants, "layers": layers}
    study = study_of(frame, points, tables)
    rows = findings_of(study, scorecard_of(study, by, base), most, workloads=workloads)
    table = pd.DataFrame(rows, columns=Finding._fields).drop(columns=["factor", "table"])
    return table.assign(**{name: table[name].map(list) for name in ("points", "around", "x", "y")})


def study_of(
    frame: Dataset | pd.DataFrame,
    points: pd.DataFrame | None = None,
    tables: dict[str, pd.DataFrame | None] | None = None,
) -> Study:
    if not isinstance(frame, Dataset):
        return Study(frame if points is None else points, None, tables or {})
    if points is None or "doubted_by" not in points:
        doubted = with_doubts(frame)
        points = doubted if points is None else doubted[doubted["point"].isin(points["point"])]
    return Study(points, frame, tables or {})


def scorecard_of(
    study: Study, by: By = None, base: str | float | None = None, result: str | None = None
) -> Scorecard:
    """Of the points that no question owns. What is asked here overrides what the dataset asks."""
    factors, base = [by] if isinstance(by, str) and by else list(by or ()), as_text(base)
    # Whoever names a factor or a base may be asking about an earlier night.
    points = unowned(study.distinct_points if factors or base else study.newest_points)
    if factors or not study.data or not (study.data.by or study.data.base):
        return Scorecard(points, factors, base or "", result or "")
    try:
        return Scorecard(points, study.data.by, base or study.data.base, result or "")
    except InputError as error:
        # A selection, or a rig without SPDK, may have left out what the dataset asks about.
        card = Scorecard(points, (), base or "", result or "")
        card.notes.append(f"The dataset's own by and base are not used. {error}")
        return card


def findings_of(
    study: Study, card: Scorecard, most: int = MOST_FINDINGS, *, workloads: bool = True
) -> list[Finding]:
    """Each question gives its first answer before any gives a second. The scorecard's follow."""
    # Any other sentence might span a step, or take the newest night for all.
    if study.has_older_nights or (study.timeline and study.timeline.events):
        return [_with_doubts(each, study.all_points) for each in _answers(History(), study)[:most]]
    answers_by_question = (_answers(question, study) for question in questions())
    answers = [answer for turn in zip_longest(*answers_by_question) for answer in turn if answer]
    others = (
        finding
        for finding in _of_the_scorecard(study, card, workloads)
        if not any(_says_it_already(answer, finding) for answer in answers)
    )
    chosen = [*answers[:most], *islice(others, max(0, most - len(answers)))]
    return [_with_doubts(each, study.all_points) for each in chosen]


def _answers(question: Question, study: Study) -> list[Finding]:
    return [answer._replace(table=question.notebook) for answer in question.findings(study)]


def _of_the_scorecard(study: Study, card: Scorecard, workloads: bool) -> Iterator[Finding]:
    """The largest experiment's factors and the main peak, and then the lesser findings."""
    if not card.by_size:
        return
    largest, *others = card.by_size
    topics = spoken_topics(largest)
    tops = iter(()) if is_of_memory(study) else peaks(card, study)
    flushes = (each for one in card.by_size for each in flush_latency(one, study.say))
    yield from factor_effects(largest, topics[:1], study.say)
    if all(is_flushed(point["flush"]) for point in largest.points):
        yield from chain(islice(flushes, 1), islice(tops, 1))
    else:
        yield from chain(islice(tops, 1), islice(flushes, 1))
    yield from factor_effects(largest, topics[1:], study.say)
    yield from tops if workloads else ()
    for experiment in (*largest.asides, *others):
        yield from factor_effects(experiment, spoken_topics(experiment), study.say)


def _says_it_already(answer: Finding, finding: Finding) -> bool:
    if answer.factor and answer.factor in finding.x:
        return True
    if len(answer.points) == 1 < len(finding.points):
        return False  # What is said of one point does not say how it compares.
    return set(answer.points) <= set(finding.points) and list(answer.y) == list(finding.y)


def _with_doubts(finding: Finding, frame: pd.DataFrame) -> Finding:
    """A sentence that rests on a doubted point carries its mark."""
    doubts = values(frame[frame["point"].isin(finding.points)], "doubted_by").dropna()
    checks = {check for each in doubts for check in each.split(";")}
    warnings = [text for check, text in _WARNINGS.items() if check in checks]
    mark = "\N{NO-BREAK SPACE}†" if checks else ""
    return finding._replace(sentence=" ".join([finding.sentence, *warnings]) + mark)
