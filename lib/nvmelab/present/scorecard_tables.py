"""Lays the scorecard out as tables, and picks those that fit on page one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from nvmelab.analysis.experiment import Experiment
from nvmelab.analysis.load_levels import LIGHT, SHARED
from nvmelab.analysis.points import Point
from nvmelab.analysis.scorecard import Scorecard
from nvmelab.analysis.systems import System
from nvmelab.analysis.verdicts import NO_CHANGE
from nvmelab.analysis.views import LATENCIES, THROUGHPUT, Cell, Line, Ratio, View, mean_ratio
from nvmelab.analysis.workloads import by_importance
from nvmelab.model.names import Among, name
from nvmelab.model.words import capital, counted, label_and_unit, quantity, ratio_text
from nvmelab.present.items import MARK, Grid, Mark
from nvmelab.questions.sentences import Speaker, conditions

_MOST_COLUMNS = 5  # Beside the first.
_PAGE_ROWS = 22  # That page one has room for. A table's title, headings and note count as three.
_TABLE_ROWS = 3
_MOST_SYSTEMS = 16
_MOST_WORKLOADS = 12
_NO_CHANGE_NOTE = "~ no difference was shown."
_DOUBT_NOTE = "† rests on a point that a check doubts."


class Entry(NamedTuple):
    """What stands in one place of a table."""

    text: str = ""
    points: tuple[Point, ...] = ()  # That it rests on.

    @property
    def doubted(self) -> list[str]:
        return [point["point"] for point in self.points if isinstance(point["doubt"], str)]


class Table(NamedTuple):
    names: tuple[str, ...]  # By which sentences link to it.
    title: str
    headings: list[str]
    rows: list[list[Entry]]
    note: str

    def grid(self) -> Grid:
        entries = [entry for row in self.rows for entry in row]
        notes = [self.note]
        if any(entry.text.endswith(NO_CHANGE) for entry in entries):
            notes.append(_NO_CHANGE_NOTE)
        if any(entry.doubted for entry in entries):
            notes.append(_DOUBT_NOTE)
        return Grid(
            headings=self.headings,
            numeric=[place > 0 for place in range(len(self.headings))],
            rows=[[f"{e.text} {MARK}" if e.doubted else e.text for e in row] for row in self.rows],
            note=" ".join(filter(None, notes)),
            marks=[
                Mark(row, column, entry.doubted)
                for row, entries in enumerate(self.rows)
                for column, entry in enumerate(entries)
                if entry.doubted
            ],
        )


def whole_scorecard(card: Scorecard, say: Speaker) -> list[Table]:
    """Every cell."""
    tables = [
        table
        for experiment in card.by_size
        if len(experiment.systems) > 1
        for topic in experiment.topics
        for table in _Comparison(experiment, experiment.main_view, topic, card, say).whole()
    ]
    return [*tables, *_datasheets(card, say)]


def by_factor(card: Scorecard, say: Speaker) -> list[Table]:
    """The ratios with all else the same, which the sentences on single factors read out."""
    return [
        table
        for whole in card.by_size
        for experiment in (whole, *whole.asides)
        for view in experiment.factor_views
        if view is not whole.main_view
        for topic in experiment.topics
        for table in _Comparison(experiment, view, topic, card, say).whole()
    ]


def first_page(card: Scorecard, say: Speaker) -> list[Table]:
    """Each experiment's main table and then its others, as far as there is room."""
    mains, others = [], []
    for experiment in (each for each in card.by_size if len(each.systems) > 1):
        view, topics = experiment.main_view, experiment.main_topics
        tables = [_Comparison(experiment, view, topic, card, say).in_brief() for topic in topics]
        mains += tables[:1]
        others += tables[1:]
    chosen: list[Table] = []
    room = _PAGE_ROWS
    for table in (*mains, *_datasheets(card, say, _MOST_WORKLOADS), *others):
        if not chosen or len(table.rows) + _TABLE_ROWS <= room:
            chosen.append(table)
            room -= len(table.rows) + _TABLE_ROWS
    return chosen


class _Comparison:
    """The tables of one topic in one view."""

    def __init__(
        self, experiment: Experiment, view: View, topic: str, card: Scorecard, say: Speaker
    ) -> None:
        self._experiment, self._view, self._topic = experiment, view, topic
        lines = (line for line in view.lines if line.topic == topic)
        self._lines = sorted(lines, key=lambda line: len(line.cells) < 2)
        self._systems = [s for s in view.systems if any(s.label in n.cells for n in self._lines)]
        points = [point for line in self._lines for point in line.points]
        self._held = say.held(*points, but=_named_elsewhere(experiment, card)) if points else ""
        self._place = f": {experiment.name}" if len(card.experiments) > 1 else ""
        self._has_one_load = len({load_in_words(line) for line in self._lines}) == 1
        self._has_one_note = len(set(map(conditions, points))) == 1

    def whole(self) -> Iterator[Table]:
        """In several parts, if it is too wide for a page."""
        if self._has_systems_as_rows():
            for start in range(0, len(self._lines), _MOST_COLUMNS):
                is_last = start + _MOST_COLUMNS >= len(self._lines)
                lines = self._lines[start : start + _MOST_COLUMNS]
                ran = {label for line in lines for label in line.cells}
                systems = [
                    system
                    for system in self._systems
                    if system.label in ran or (is_last and self._ratios[system.label])
                ]
                yield self._table(lines, systems, mean=is_last)
        elif self._lines:
            yield self._table(self._lines)

    def in_brief(self) -> Table:
        """The main workloads. Of too many systems, each factor's effect or else the best."""
        most = _MOST_COLUMNS if self._has_systems_as_rows() else _MOST_WORKLOADS
        lines = self._lines if len(self._lines) <= most else _main_lines(self._lines, most - 1)
        ran = [system for system in self._systems if any(system.label in n.cells for n in lines)]
        if len(ran) <= _MOST_SYSTEMS:
            return self._table(lines, ran)
        if self._view not in self._experiment.factor_views:
            return self._of_factors(lines)
        base, *rest = (system for system in ran if system is ran[0] or self._mean_of(system))
        rest.sort(key=lambda system: self._mean_of(system) or 0, reverse=True)
        half = _MOST_SYSTEMS // 2
        return self._table(lines, [base, *rest[:half], *rest[half:][-half:]])

    def _has_systems_as_rows(self) -> bool:
        return len(self._systems) > min(len(self._lines), _MOST_COLUMNS)

    def _table(
        self, lines: list[Line], systems: list[System] | None = None, *, mean: bool = True
    ) -> Table:
        systems = systems or self._systems
        base = self._view.systems[0].called
        rows = [[Entry(self._line_name(line)), *self._entries(line, systems)] for line in lines]
        means = [self._mean(system) for system in systems]
        if mean and any(entry.text for entry in means):
            rows.append([Entry(self._mean_name(lines)), *means])
        headings = ["Workload", *(system.label for system in systems)]
        if self._has_systems_as_rows():
            labels = [Entry(text) for text in ("System", *headings[1:])]
            first, *turned = (list(row) for row in zip(labels, *rows, strict=True))
            headings, rows = [entry.text for entry in first], turned
        notes = [f"× is the ratio to {base}." if any(map(self._mean_of, systems)) else ""]
        if any(line.load == SHARED for line in lines):
            notes.append("Where the loads differ, the ratio is taken at one that both systems ran.")
        notes.append(_best_run_note(lines))
        if len(systems) < len(self._systems):
            notes.append(f"The whole scorecard has all {len(self._systems):,} systems.")
        load = load_in_words(self._lines[0]) if self._has_one_load else ""
        return self._titled(load, headings, rows, " ".join(filter(None, notes)))

    def _entries(self, line: Line, systems: list[System]) -> list[Entry]:
        """Cells that ran at unlike loads, and so have no ratio, each name their load."""
        lacks_ratio = sum(not cell.base for cell in line.cells.values()) > 1
        names_loads = lacks_ratio and line.has_unequal_loads
        loads = _unlike_loads(self._experiment, line.points) if names_loads else []
        return [
            Entry("missing")
            if each.label in line.lacking
            else _entry(line, line.cells.get(each.label), loads)
            for each in systems
        ]

    def _of_factors(self, lines: list[Line]) -> Table:
        """Each value of each factor over its base, as geometric means over the matched pairs."""
        workloads = {line.workload.label: {line.workload.label} for line in lines}
        if len(every := {line.workload.label for line in self._lines}) > 1:
            workloads["All workloads"] = every
        rows, loads = [], set()
        for view in self._experiment.factor_views:
            for system in view.systems[1:]:
                if not (ratios := view.ratios(self._topic, system)):
                    continue
                loads |= {load_in_words(line) for line, _ in ratios}
                parts = (
                    [(line, cell) for line, cell in ratios if line.workload.label in labels]
                    for labels in workloads.values()
                )
                label = Entry(f"{system.called} ÷ {view.systems[0].called}")
                rows.append([label, *map(_mean_entry, parts), Entry(f"{len(ratios):,}")])
        note = (
            "Each is a geometric mean over pairs with all else the same. Two rows may rest on "
            f"different settings and loads. The whole scorecard has all {len(self._systems):,} "
            "systems."
        )
        load = loads.pop() if len(loads) == 1 else ""
        return self._titled(load, ["Change", *workloads, "Pairs"], rows, note)._replace(names=())

    def _titled(self, load: str, headings: list[str], rows: list[list[Entry]], note: str) -> Table:
        title = _topic_in_words(self._lines[0]) + (f" at {load}" if load else "")
        if self._view.held:
            title += f", by {self._experiment.factors_in_words(self._view)}"
        names = (self._experiment.table_name(self._view, self._topic),)
        return Table(names, title + self._place + self._held, headings, rows, note)

    def _line_name(self, line: Line) -> str:
        notes = set(map(conditions, line.points))
        parts = [line.workload.label, line.held.label]
        parts.append("" if self._has_one_load else load_in_words(line))
        parts.append(notes.pop() if len(notes) == 1 and not self._has_one_note else "")
        return ", ".join(filter(None, parts))

    def _mean_of(self, system: System) -> float | None:
        ratios = self._ratios[system.label]
        return mean_ratio(ratios) if ratios else None

    def _mean(self, system: System) -> Entry:
        ratios = self._ratios[system.label]
        if self._cases_compared < 2:
            return Entry()
        entry = _mean_entry(ratios)
        if ratios and len(ratios) < self._cases_compared:
            return entry._replace(text=f"{entry.text} (of {len(ratios)})")
        return entry

    def _mean_name(self, lines: list[Line]) -> str:
        is_partial = len(lines) < len(self._lines)
        return f"Geometric mean of all {self._cases_compared}" if is_partial else "Geometric mean"

    @cached_property
    def _ratios(self) -> dict[str, list[Ratio]]:
        return {system.label: self._view.ratios(self._topic, system) for system in self._systems}

    @cached_property
    def _cases_compared(self) -> int:
        return len({line.case for line in self._lines if line.count_of_ratios})


def _named_elsewhere(experiment: Experiment, card: Scorecard) -> list[str]:
    """The factors that a table's rows, cells or title name by themselves."""
    return ["experiment", *experiment.kinds.workload, *experiment.kinds.load, *card.varied_loads]


def _datasheets(card: Scorecard, say: Speaker, most: int | None = None) -> list[Table]:
    """One table for each system that ran alone: a row for each workload, with no ratios."""
    by_system: dict[str, list[Experiment]] = {}
    for experiment in card.by_size:
        if len(experiment.systems) == 1 and experiment.main_view.lines:
            held = say.held(*experiment.points, but=_named_elsewhere(experiment, card))
            by_system.setdefault(held, []).append(experiment)
    return [_datasheet(experiments, held, most) for held, experiments in by_system.items()]


def _datasheet(experiments: list[Experiment], held: str, most: int | None) -> Table:
    cases: dict[tuple[str, Experiment], dict[str, Line]] = {}
    for experiment in experiments:
        for line in experiment.main_view.lines:
            cases.setdefault((line.workload.label, experiment), {})[line.topic] = line
    firsts = [next(iter(lines.values())) for lines in cases.values()]
    shown = {id(line) for line in (_main_lines(firsts, most) if most else firsts)}
    topics = {topic: line for lines in cases.values() for topic, line in lines.items()}
    points = [line.points[0] for lines in cases.values() for line in lines.values()]
    unlike = {load for each in experiments for load in _unlike_loads(each, points)}
    labels = [label for label, _ in cases]
    rows = []
    for ((label, experiment), lines), first in zip(cases.items(), firsts, strict=True):
        note = conditions(first.points[0])
        parts = [label, experiment.name if labels.count(label) > 1 else ""]
        parts.append("" if note in held else note)
        loads = [load for load in experiment.load_names if load in unlike]
        row = [Entry(", ".join(filter(None, parts)))]
        for its in map(lines.get, topics):
            row.append(_entry(its, next(iter(its.cells.values())), loads) if its else Entry())
        if id(first) in shown:
            rows.append(row)
    names = (
        each.table_name(each.main_view, topic) for each in experiments for topic in each.topics
    )
    note = "Throughput is the most that was measured, and latency is at the lightest load."
    has_both = THROUGHPUT in topics and not topics.keys().isdisjoint(LATENCIES)
    note = note if has_both and any(first.is_swept for first in firsts) else ""
    note += f" {_best_run_note(firsts)}".rstrip()
    if len(rows) < len(cases):
        note += f" These are {len(rows)} of {counted(len(cases), 'workload')}."
    alike = (load for load in experiments[0].load_names if load not in unlike)
    load = name(points[0], Among(alike, points[0].user_columns))
    title = f"Results at {load}" if load else "Results"
    headings = ["Workload", *map(_topic_in_words, topics.values())]
    return Table(tuple(names), title + held, headings, rows, note.strip())


def _main_lines(lines: Sequence[Line], most: int) -> list[Line]:
    """Of the usual workloads that many systems ran: for each, the line with the most ratios."""
    cases: dict[tuple[str, str], list[Line]] = {}
    for line in lines:
        cases.setdefault(line.case, []).append(line)
    chosen = [max(each, key=lambda line: line.count_of_ratios) for each in cases.values()]
    ranked = [chosen[place] for place in by_importance([line.workload for line in chosen])]
    most_cells = max(len(line.cells) for line in chosen)
    ranked.sort(key=lambda line: (not line.count_of_ratios, 2 * len(line.cells) < most_cells))
    # No system is left out for the sake of a more usual workload.
    first: list[Line] = []
    unseen = {label for line in ranked for label in line.cells}
    while unseen and len(first) < most:
        first.append(max(ranked, key=lambda line: len(unseen & line.cells.keys())))
        unseen -= first[-1].cells.keys()
    kept = list(dict.fromkeys(map(id, [*first, *ranked])))[:most]
    return [line for line in lines if id(line) in kept]


def _best_run_note(lines: Sequence[Line]) -> str:
    most = max(cell.curve.most_runs for line in lines for cell in line.cells.values())
    return f"A cell is the best of up to {most} runs that nothing tells apart." if most > 1 else ""


def _unlike_loads(experiment: Experiment, points: Sequence[Point]) -> list[str]:
    return [load for load in experiment.load_names if len({p.key([load]) for p in points}) > 1]


def _entry(line: Line, cell: Cell | None, loads: Sequence[str]) -> Entry:
    """Its value, at its own values of these `loads`, and any ratio."""
    if cell is None:
        return Entry()
    result = line.result
    text = quantity(result.name, cell.point[result.name], {result.name: result})
    if load := name(cell.point, Among(loads, cell.point.user_columns)):
        text += f" at {load}"
    if cell.base is None:
        return Entry(text, (cell.point,))
    mark = f" {NO_CHANGE}" if cell.weighed["verdict"] == NO_CHANGE else ""
    return Entry(f"{text}  {ratio_text(cell.ratio)}×{mark}", (cell.point, cell.base))


def _mean_entry(ratios: Sequence[Ratio]) -> Entry:
    if not ratios:
        return Entry()
    points = tuple(point for _, cell in ratios for point in (cell.point, cell.base) if point)
    is_unshown = all(cell.weighed["verdict"] == NO_CHANGE for _, cell in ratios)
    return Entry(
        f"{ratio_text(mean_ratio(ratios))}×{f' {NO_CHANGE}' if is_unshown else ''}", points
    )


def load_in_words(line: Line) -> str:
    if line.load == SHARED:
        return line.at or "a shared load"
    if line.is_swept and line.load != LIGHT:
        return f"peak ({line.at})" if line.at else "peak"
    if line.at or not line.has_unequal_loads:
        return line.at
    return "the lightest load" if line.is_swept else "unequal loads"


def _topic_in_words(line: Line) -> str:
    if line.topic == THROUGHPUT:
        return capital(THROUGHPUT)
    return label_and_unit(line.result.name, {line.result.name: line.result})[0]
