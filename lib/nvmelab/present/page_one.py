"""Puts page one of a report on a notebook's page, part by part."""

from functools import cached_property

import pandas as pd

from nvmelab.analysis.curves import along
from nvmelab.analysis.history.nightly import MANY_NIGHTS
from nvmelab.analysis.history.timeline import Timeline
from nvmelab.analysis.naming import terms
from nvmelab.analysis.timelines import over_time
from nvmelab.present import charts, history_tables, scorecard_tables, spec_table
from nvmelab.present.history_figure import plot_nights
from nvmelab.present.items import FOLDED_RANK
from nvmelab.present.page import Page
from nvmelab.present.scorecard_figure import Drawing, scorecard_figure
from nvmelab.present.scorecard_tables import Table
from nvmelab.present.tenant_table import tenant_tables
from nvmelab.questions.failover import through_fault
from nvmelab.questions.history import answers_of
from nvmelab.questions.page_one import By, findings_of, scorecard_of, study_of
from nvmelab.questions.question import Finding
from nvmelab.questions.settling import Settling
from nvmelab.questions.spec import tally

_MOST_STEPS, _MOST_PANELS = 8, 2
_NEWEST = "The scorecard has each point's newest night."
_POOLED = "A cell pools all nights of the same set-up, and so may span a step."


class PageOne:
    """The scorecard of some points of a page's dataset, its figure, and the sentences on it.

    >>> page = nvmelab.Page("summary", "optane-2018")  # doctest: +ELLIPSIS
    {...}
    >>> PageOne(page, page.points).show_scorecard()  # doctest: +ELLIPSIS
    {...kernel driver...}
    """

    def __init__(
        self, page: Page, points: pd.DataFrame, *, by: By = None, base: str | float | None = None
    ) -> None:
        self._page = page
        self._study = study_of(page.data, points)
        self._card = scorecard_of(self._study, by, base)
        self._is_of_newest = self._study.has_older_nights and not (by or base)

    def show_verdicts(self, verdicts: pd.DataFrame, tolerance_pct: float = 0) -> None:
        """The rows of `against_spec`, which `verdicts.csv` gets in full."""
        self._page.headline(tally(verdicts))
        grid = spec_table.spec_grid(verdicts, tolerance_pct)
        self._page.grid(spec_table.TITLE, grid, verdicts, file="verdicts.csv", rank=0)

    def show_events(self) -> None:
        """Of a history: its sentences, and the steps of its newest events."""
        if timeline := self._with_events:
            self._say_findings()
            steps = timeline.steps_frame()
            grid = history_tables.steps_grid(steps, most=_MOST_STEPS)
            self._page.grid(history_tables.TITLE, grid, steps, file="history.csv", rank=0)

    def show_scorecard(self) -> None:
        """As much of it as page one has room for. `scorecard.csv` gets every cell."""
        self._page.note(*self._card.notes)
        if self._is_of_newest and not self._with_events:
            self._page.note(_NEWEST)
        self._page.table("The scorecard", self._card.frame(), file="scorecard.csv", show=False)
        for table in self._first_page:
            self._show(table, rank=0)

    def show_figure(self) -> None:
        """Of the main workloads, unless half the points or more ran to answer a plan's question."""
        is_of_most = 2 * len(self._card.points) > len(self._study.newest_points)
        drawings = (self._drawing_of(finding) for finding in self._findings if not is_of_most)
        drawing = (
            self._nights() or next(filter(None, drawings), None) or scorecard_figure(self._card)
        )
        if drawing := drawing or self._run_over_time():
            title, figure, rows, caption = drawing
            self._page.figure(
                title, figure, rows, columns=[], caption=caption, name="figure", show_table=False
            )

    def show_sentences(self) -> None:
        """Each links to its table. `summary.csv` ties it to the points that it rests on."""
        if not self._with_events:
            self._say_findings()
        rows = [(each.sentence, each.value, ";".join(each.points)) for each in self._findings]
        saved = pd.DataFrame(rows, columns=["sentence", "value", "points"])
        self._page.table("The summary", saved, file="summary.csv", show=False)

    def show_the_rest(self) -> None:
        """The tables that page one had no room for, in a section of their own."""
        linked = {self._link_to(finding.table) for finding in self._findings}
        if self._rest:
            self._page.section("The whole scorecard")
            if self._with_events:
                self._page.note(_NEWEST if self._is_of_newest else _POOLED)
        for table, is_by_factor in self._rest:
            rank = FOLDED_RANK if is_by_factor else 1
            self._show(table, rank=0 if self._name(table) in linked else rank)

    def _say_findings(self) -> None:
        for finding in self._findings:
            table = self._link_to(finding.table)
            self._page.headline(finding.sentence, table=table, points=finding.points)

    @cached_property
    def _with_events(self) -> Timeline | None:
        """A history's events take the place of the scorecard on page one."""
        timeline = self._study.timeline
        return timeline if timeline and timeline.events else None

    @cached_property
    def _findings(self) -> list[Finding]:
        return findings_of(self._study, self._card)

    @cached_property
    def _first_page(self) -> list[Table]:
        if self._with_events:
            return []
        tables = scorecard_tables.first_page(self._card, self._study.say)
        return tables or tenant_tables(self._study, on_page_one=True)

    @cached_property
    def _rest(self) -> list[tuple[Table, bool]]:
        """Each with whether it is of a single factor."""
        shown = [table.grid() for table in self._first_page]
        whole = scorecard_tables.whole_scorecard(self._card, self._study.say)
        by_factor = scorecard_tables.by_factor(self._card, self._study.say)
        rest = [(table, False) for table in whole if table.grid() not in shown]
        return [*rest, *((table, True) for table in by_factor)]

    @cached_property
    def _tables(self) -> list[Table]:
        return [*self._first_page, *(table for table, _ in self._rest)]

    def _name(self, table: Table) -> str:
        place = next(place for place, each in enumerate(self._tables) if each is table)
        return f"scorecard-{place + 1}"

    def _link_to(self, subject: str) -> str:
        """The whole table rather than page one's part of it. A question gives its notebook."""
        tables = [*self._tables[len(self._first_page) :], *self._first_page]
        return next((self._name(table) for table in tables if subject in table.names), subject)

    def _show(self, table: Table, rank: int) -> None:
        grid = table.grid()
        as_shown = pd.DataFrame(grid.rows, columns=grid.headings)
        self._page.grid(table.title, grid, as_shown, file=f"{self._name(table)}.csv", rank=rank)

    def _nights(self) -> Drawing | None:
        """The results that the first sentences are of."""
        timeline = self._study.timeline
        if not timeline or not (timeline.events or len(timeline.nights.labels) > MANY_NIGHTS):
            return None
        rows = timeline.nights_frame()
        tracks = pd.MultiIndex.from_frame(rows[["where", "result"]])
        leads = [(one.track.point.name, one.track.result.name) for one in answers_of(timeline)]
        rows = rows[tracks.isin(list(dict.fromkeys([*leads, *tracks.unique()]))[:_MOST_PANELS])]
        return Drawing("Night by night", plot_nights(rows), rows, "")

    def _run_over_time(self) -> Drawing | None:
        """Of the point whose course a sentence tells."""
        finding = next((each for each in self._findings if each.table == Settling.notebook), None)
        if finding is None:
            return None
        points, rate = self._study.all_points, finding.y[0]
        seconds = over_time(self._page.data, points[points["point"].isin(finding.points)])
        figure, panels = charts.panels(seconds, [rate])
        charts.plot(seconds, x="second", y=rate, hue="run", ax=panels[rate])
        return Drawing(f"{terms(seconds, panels)} over time", figure, seconds, "")

    def _drawing_of(self, finding: Finding) -> Drawing | None:
        points = self._study.all_points
        event = through_fault(self._page.data, points[points["point"].isin(finding.points)])
        if len(event):
            figure, panels = charts.panels(event, ["iops"])
            ax = charts.plot(event, x="second", y="iops", hue="run", ax=panels["iops"])
            ax.axvspan(0, event["outage_s"].mean(), color="0.92", zorder=0)
            ax.set_xlabel("Time from the break (s)")
            return Drawing("IOPS while a path is broken (shaded)", figure, event, "")
        among = self._page.tenants(points) if list(finding.x) == ["neighbours"] else points
        swept = along(among[among["point"].isin(finding.around)], list(finding.x), most=3)
        if swept.empty:
            return None
        subject, x = swept["figure"].iloc[0], swept["axis"].iloc[0]
        rows = swept[swept["figure"] == subject]
        figure, panels = charts.panels(rows, finding.y)
        for y, ax in panels.items():
            charts.plot(rows, x=x, y=y, hue="curve", ax=ax)
        title = f"{terms(rows, panels)} by {terms(rows, [x], title=False)}: {subject}"
        return Drawing(title, figure, rows, "")
