"""Page one's figure: a panel for each main workload, with every system and each one's curve."""

from collections import Counter
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from nvmelab.analysis.best import best
from nvmelab.analysis.curves import is_number
from nvmelab.analysis.experiment import Experiment
from nvmelab.analysis.scorecard import Scorecard
from nvmelab.analysis.selection import stacked
from nvmelab.analysis.views import LATENCIES, THROUGHPUT, Line
from nvmelab.analysis.workloads import by_importance
from nvmelab.model.columns import Column
from nvmelab.model.declarations import declare
from nvmelab.model.factors import Design, count, values
from nvmelab.model.names import Among, name
from nvmelab.model.words import listed, term
from nvmelab.present.facets import Facet, draw_facets
from nvmelab.present.scorecard_tables import load_in_words

_MOST_PANELS = 4
_MOST_CURVES = 10
_MOST_BARS = 30
_LEAST_STEPS = 3  # Of a number that makes an axis, where the load makes none.
_SYSTEM = "system"


class Drawing(NamedTuple):
    title: str
    figure: Figure
    rows: pd.DataFrame
    caption: str


class _Panel(NamedTuple):
    facet: Facet
    caption: str = ""


def scorecard_figure(card: Scorecard) -> Drawing | None:
    """There is none if no workload has more than one point."""
    cases = [
        (experiment, line)
        for experiment in card.by_size
        for line in _main_lines(experiment)
        if len(line.cells) > 1 or line.is_swept
    ][:_MOST_PANELS]
    if not cases:
        return None
    several = len({id(experiment) for experiment, _ in cases}) > 1
    panels = [_panel(experiment, line, named=several) for experiment, line in cases]
    facets = [panel.facet for panel in panels]
    results = dict.fromkeys(
        term(line.result.name, {line.result.name: line.result}) for _, line in cases
    )
    title = f"The main workloads: {listed(list(results))}"
    if len(card.experiments) > 1 and not several:
        title += f" ({cases[0][0].name})"
    caption = " ".join(dict.fromkeys(filter(None, (panel.caption for panel in panels))))
    return Drawing(title, draw_facets(facets), stacked(each.rows for each in facets), caption)


def _main_lines(experiment: Experiment) -> list[Line]:
    """Of the main result, one for each workload. Those that most systems ran come first."""
    view = experiment.view(experiment.kinds.system)
    topic = experiment.main_topics[:1]
    if len(experiment.systems) == 1 and THROUGHPUT in experiment.main_topics:
        topic = [THROUGHPUT]  # Its latency at the lightest load would be a lone bar.
    lines = list({n.case: n for n in reversed(view.lines) if [n.topic] == topic}.values())
    ranked = [lines[place] for place in by_importance([line.workload for line in lines])]
    ranked.sort(key=lambda line: len(line.cells) < 2)
    return sorted(ranked[:_MOST_PANELS], key=lambda line: line.workload.order)


def _panel(experiment: Experiment, line: Line, *, named: bool) -> _Panel:
    """Curves along the load, or along a number that was compared. Otherwise a bar per system."""
    title, y = line.workload.label + (f" ({experiment.name})" if named else ""), line.result.name
    curves = _rows(experiment, line, whole_curves=True)
    design = Design(curves)
    loads = design.fewest([name for name in experiment.kinds.load if is_number(curves, name)])
    if line.is_swept and loads and len(line.cells) <= _MOST_CURVES and line.topic not in LATENCIES:
        return _along_load(title, curves, loads, y)
    rows = _rows(experiment, line, whole_curves=False)
    title += f", at {load}" if (load := load_in_words(line)) else ""
    factors = experiment.kinds.system
    numbers = [n for n in factors if is_number(rows, n) and not rows[n].hasnans]
    for x in (each for each in numbers if count(rows, [each]) >= _LEAST_STEPS):
        others = Among((each for each in factors if each != x), design.user_columns)
        labels = [name(cell.point, others) for cell in line.cells.values()]
        if len(set(labels)) <= min(_MOST_CURVES, len(labels) / 2):
            hue = _SYSTEM if any(labels) else None
            return _Panel(Facet(title, rows.assign(**{_SYSTEM: labels}), x, y, hue))
    if len(rows) <= _MOST_BARS:
        return _Panel(Facet(title, rows, _SYSTEM, y, None))
    lowest_first = line.result.better == "lower"
    rows = rows.sort_values(y, ascending=lowest_first, kind="stable").head(_MOST_BARS)
    caption = f"Of more than {_MOST_BARS} systems, the best are drawn."
    return _Panel(Facet(title, rows, _SYSTEM, y, None), caption)


def _along_load(title: str, rows: pd.DataFrame, loads: list[str], y: str) -> _Panel:
    """Along the load with the most steps. Any other load parts curves, while they are few."""
    stated_by_all = [load for load in (*loads, "queue_depth") if not values(rows, load).hasnans]
    along = [load for load in stated_by_all if load in loads] or stated_by_all or loads
    x = max(along, key=lambda load: count(rows, [load]))
    rows = rows[values(rows, x).notna()]
    has_hue = count(rows, [_SYSTEM]) > 1
    if count(rows, [_SYSTEM, x]) == len(rows):
        return _Panel(Facet(title, rows, x, y, _SYSTEM if has_hue else None))
    others = Among((load for load in loads if load != x), Design(rows).user_columns)
    labels = [
        ", ".join(filter(None, [row[_SYSTEM], name(row, others)]))
        for row in rows.to_dict("records")
    ]
    parted = rows.assign(**{_SYSTEM: labels})
    lengths = Counter(labels).values()
    if (
        len(lengths) <= _MOST_CURVES
        and min(lengths) > 1
        and count(parted, [_SYSTEM, x]) == len(rows)
    ):
        return _Panel(Facet(title, parted, x, y, _SYSTEM))
    over = listed([term(load, others.user_columns) for load in others.telling])
    caption = f"Each point is the best of those that differ in {over or 'their names'}."
    return _Panel(Facet(title, best(rows, y, by=[_SYSTEM, x]), x, y, _SYSTEM), caption)


def _rows(experiment: Experiment, line: Line, *, whole_curves: bool) -> pd.DataFrame:
    """The points' rows, each with the name of its system."""
    places = {
        point.place: cell.system.label
        for cell in line.cells.values()
        for point in (cell.curve.points if whole_curves else [cell.point])
    }
    rows = experiment.rows.iloc[list(places)].assign(**{_SYSTEM: list(places.values())})
    return declare(rows, [Column(_SYSTEM, label="System", text=True, phrase="{}")])
