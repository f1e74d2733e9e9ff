"""A notebook's page of the report: it shows each table and figure, and saves it when asked."""

import base64
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nvmelab.analysis import naming
from nvmelab.analysis.curves import alike
from nvmelab.analysis.history.nightly import newest
from nvmelab.analysis.selection import (
    Where,
    brief,
    known,
    ordered,
    results_for_rows,
    select,
    stacked,
)
from nvmelab.datasets.loading import Place
from nvmelab.model.columns import BOOKKEEPING
from nvmelab.model.dataset import Dataset
from nvmelab.model.factors import keys
from nvmelab.model.replacing import moved_note, replace_keeping_edits
from nvmelab.present import (
    charts,
    check_tables,
    framing,
    history_tables,
    legends,
    numbering,
    printing,
    style,
    tables,
)
from nvmelab.present.items import MARK, METADATA_KEY, Grid, Item
from nvmelab.present.panel import DRAWN
from nvmelab.present.priority import by_turns
from nvmelab.present.sources import (
    checked_points,
    open_datasets,
    provenance,
)
from nvmelab.questions.question import unowned
from nvmelab.questions.tenants import tenants_of

Labels = str | Iterable[str]

EMPTY = "The selection is empty: no point is left to show."
_MAX_NAME = 90
# Of one notebook, beyond those that `first` puts first. Each takes up to a second to draw.
_MOST_EXTRA = {"figure": 12, "table": 100}


class _Stop(Exception):
    """Ends a notebook without a traceback. papermill takes the name below for a clean end."""

    def _render_traceback_(self) -> list[str]:
        return []


_Stop.__name__ = "SystemExit"


class Page:
    """Takes a notebook's parameters, and puts what it is given into the report.

    Without `out`, it only shows. With `full`, `first` folds nothing.

    >>> page = Page("peak", "optane-2018")  # doctest: +ELLIPSIS
    {...}
    >>> page.headline(f"The peak is {page.points['iops'].max():,.0f} IOPS.")  # doctest: +ELLIPSIS
    {...The peak is 150,000 IOPS...}
    """

    def __init__(
        self,
        name: str,
        dataset: Place | Dataset,
        *,
        out: Place | None = "",
        baseline: Place | Dataset | None = "",
        names: str | Sequence[str] = (),
        describe: Place | None = "",
        full: bool = False,
    ) -> None:
        self.data, self.baseline = open_datasets(dataset, baseline, names, describe)
        self._name, self._full = name, full
        self._out = Path(out) if out else None
        self._used: set[str] = set()
        self._in_extra_group = False
        self._extras = Counter[str]()  # How many figures and tables such groups have made.
        self._footer = provenance(self.data, self.baseline)
        _say(None, " ".join([self._footer, *self.data.caveats]), "<small>{}</small>")

    @cached_property
    def points(self) -> pd.DataFrame:
        """The dataset's points, with the `doubt` that the checks cast on each."""
        return checked_points(self.data)

    @cached_property
    def _doubted_by(self) -> dict[Any, str]:
        return self.points.dropna(subset="doubted_by").set_index("point")["doubted_by"].to_dict()

    def select(self, where: Where = None) -> pd.DataFrame:
        """Those of `points` that meet the conditions of `nl.select`. With none, it `stop`s.

        Of a history with points for each night, it gives the newest that meet them.
        """
        self.require(points := select(self.points, where))
        if len(latest := newest(points)) < len(points):
            self.note("Of the many nights, each point's newest is shown here.")
        return latest

    def tenants(self, points: pd.DataFrame) -> pd.DataFrame:
        """A row for each tenant of these points, and for each run of a tenant alone."""
        return tenants_of(self.data, points)

    def unowned(self, points: pd.DataFrame) -> pd.DataFrame:
        """Without the points that ran only to answer one question, such as tenants or a fault."""
        return unowned(points)

    def panels(self, rows: pd.DataFrame, results: Sequence[str]) -> tuple[Figure, dict[str, Axes]]:
        """As `nl.panels`, with the flush's latency in the place of the I/O's where rows flushed."""
        return charts.panels(rows, results_for_rows(rows, results))

    def title(self, text: str) -> None:
        """The section's title, in place of the notebook's own."""
        _say(Item(kind="title", text=text), text, "<h3>{}</h3>")

    def section(self, title: str, *, is_sheet: bool = False) -> None:
        """Put what follows in a new section. In the summary, that ends page one.

        A sheet comes first in the report, and is also a page of `datasheet.pdf`.
        """
        _say(Item(kind="section", text=title, is_sheet=is_sheet), title, "<h3>{}</h3>")

    def headline(self, *texts: str, table: str = "", points: Iterable[str] = ()) -> None:
        """Computed findings, which open the section. Each must make sense on its own.

        Each ends in a link to `table`: a name that `table` or `grid` returned, or a notebook's,
        such as "13-tenants". `points` are the ids of the points that the texts rest on. If one is
        doubted, a text without a † gains one, and the † leads to the reason.
        """
        ids = tuple(dict.fromkeys(points))
        is_doubted = any(point in self._doubted_by for point in ids)
        for text in texts:
            shown = f"{text} {MARK}" if is_doubted and MARK not in text else text
            item = Item(kind="headline", text=shown, table=table, points=ids)
            _say(item, shown, "<strong>{}</strong>")

    def note(self, *texts: str) -> None:
        """Sentences that stay in their place among the tables and figures."""
        for text in texts:
            _say(Item(kind="note", text=text), text)

    def tested(self, points: pd.DataFrame) -> None:
        """Says what the points measure and vary, and what was inferred from file names."""
        findings = self.data.findings
        self.note(
            framing.tested(self.data, points),
            *findings.loc[findings["check"] == "inferred", "message"],
        )

    def trust(self, points: pd.DataFrame) -> None:
        """Says in one line how far findings on these points can be trusted."""
        text = framing.trust(points)
        _say(Item(kind="caveat", text=text), text, "<em>{}</em>")

    def skip(self, reason: str) -> None:
        """Say why the notebook does not apply. Its later cells still run; `stop` ends it."""
        _say(Item(kind="skip", text=reason), f"Skipped: {reason}", "<em>{}</em>")

    def stop(self, reason: str) -> NoReturn:
        """End the notebook here, as one that does not apply."""
        self.skip(reason)
        raise _Stop

    def require(self, rows: pd.DataFrame, reason: str = EMPTY) -> None:
        """`stop` unless there are rows."""
        if rows.empty:
            self.stop(reason)

    def first(self, groups: Iterable[tuple[Any, pd.DataFrame]], most: int) -> Iterator[Any]:
        """The groups of a `groupby`, for a loop. What it makes after the first `most` is folded.

        The fullest and fastest groups come first. When a notebook has drawn 12 folded figures, the
        remaining groups are only counted and saved. Nothing is folded in a published report.
        """
        # Each small frame takes some 100 kB, so thousands of groups are gone through and not kept.
        groups = list(groups) if isinstance(groups, Iterator) else groups
        if self._full or self.data.report or not any(islice(groups, most, None)):
            yield from groups
            return
        places = by_turns(rows for _, rows in groups)
        extra = deque(places[most : most + sum(_MOST_EXTRA.values())])
        wanted = {*places[:most], *extra}
        kept = {place: group for place, group in enumerate(groups) if place in wanted}
        yield from (kept[place] for place in sorted(places[:most]))
        rest = set(places[most:])
        while extra and all(self._extras[kind] < limit for kind, limit in _MOST_EXTRA.items()):
            rest.remove(place := extra.popleft())
            self._in_extra_group = True
            try:
                yield kept[place]
            finally:
                self._in_extra_group = False
        if rest:
            stem = self._file_stem("left out")
            points = _in_one(rows for place, (_, rows) in enumerate(groups) if place in rest)
            self._save(f"{stem}.csv", tables.as_csv(self._sourced(points, ())))
            item = Item(kind="table", text="Points not drawn", name=stem, left_out=len(rest))
            text = f"{len(rest)} more are not drawn. Set full = True to see them."
            _say(item, text, "<em>{}</em>")

    def table(
        self,
        title: str,
        frame: pd.DataFrame,
        *,
        columns: Sequence[str] | None = None,
        results: Sequence[str] | None = None,
        label: Labels = (),
        view: str = "",
        caption: str = "",
        name: str = "",
        file: str = "",
        shown: pd.DataFrame | None = None,
        show: bool = True,
        ratio_of: tables.RatioOf = "",
        rank: int = 1,
    ) -> str:
        """Show `columns`, and save the whole frame. Returns its name, or "" if it has no rows.

        In place of `columns`, `results` shows those after what tells the rows apart. `label` is a
        published report's own number, and `view` looks that up. `file` saves the frame exactly as
        it is, under a fixed name. `shown` stands in for the frame on the page. A PDF that is too
        long leaves out the highest `rank` first, and never 0. The HTML folds rank 3 and above.
        `ratio_of` is the heading of the column `ratio`, such as "SPDK ÷ kernel". For ratios in
        other columns, it maps each column to its heading.
        """
        if frame.empty:
            return ""
        if results is not None:
            frame, columns = self._for_reading(frame, results_for_rows(frame, results))
            label = label or numbering.table_label(self.data, frame)
            caption = f"{caption} {naming.conditions(frame)}".strip()
        shown = frame if shown is None else shown
        item = Item(
            kind="table",
            text=title,
            name=name,
            labels=_labels(numbering.view_label(self.data, view, frame) or label),
            grid=tables.to_grid(self._marked(shown), columns, ratio_of) if show else None,
            caption=caption,
            rank=rank,
        )
        return self._add_table(item, frame if file else self._sourced(frame, columns), file)

    def grid(
        self,
        title: str,
        grid: Grid,
        frame: pd.DataFrame,
        *,
        name: str = "",
        file: str = "",
        caption: str = "",
        rank: int = 1,
    ) -> str:
        """As `table`, but it shows a grid that is already text. `frame` is what is saved."""
        if not grid.rows:
            return ""
        item = Item(kind="table", text=title, name=name, grid=grid, caption=caption, rank=rank)
        return self._add_table(item, frame if file else self._sourced(frame, None), file)

    def figure(
        self,
        title: str,
        figure: Figure,
        frame: pd.DataFrame,
        *,
        columns: Sequence[str] | None = None,
        results: Sequence[str] | None = None,
        label: Labels = (),
        table_label: Labels = (),
        view: str = "",
        caption: str = "",
        name: str = "",
        show_table: bool = True,
        ratio_of: tables.RatioOf = "",
        rank: int = 1,
    ) -> None:
        """Show a figure beside the table of what it draws. The options are those of `table`.

        Under the curves of `along` it lays the baseline's. The table has what `plot` drew, and any
        further `results`. With `show_table` off, as for a long time series, it is only saved.
        """
        if frame.empty:
            return
        drawn = [DRAWN[ax] for ax in figure.axes if ax in DRAWN]
        if drawn and columns is None:
            caption = f"{caption} {naming.conditions(frame)}".strip()
            if view:
                table_label = table_label or numbering.table_label(self.data, frame)
                name = name or self.name_of(frame)
            frame = self._with_baseline(figure, self._marked(frame))
            ys = [y for each in drawn for y in each.y.split(";")]
            if show_table:
                more = results_for_rows(frame, results or ())
                frame, columns = self._for_reading(frame, [*ys, *more])
        if drawn:
            legends.one_legend(figure)
        stem = self._file_stem(name or title)
        picture = style.render(figure, title, self._footer)
        self._save(f"{stem}.svg", picture.svg)
        self._save(f"{stem}.png", picture.png)
        self._save(f"{stem}.csv", tables.as_csv(self._sourced(frame, columns)))
        doubted = (point for ids in tables.doubted_rows(frame).values() for point in ids)
        item = Item(
            kind="figure",
            text=title,
            name=stem,
            labels=_labels(
                numbering.view_label(self.data, view, self._without_baseline(frame)) or label
            ),
            table_labels=_labels(table_label),
            grid=tables.to_grid(frame, columns, ratio_of) if show_table else None,
            caption=caption,
            footer=self._footer,
            title_pt=picture.title_pt,
            x=";".join(dict.fromkeys(each.x for each in drawn)),
            y=";".join(dict.fromkeys(each.y for each in drawn)),
            points=tuple(dict.fromkeys(doubted)),
            rank=rank,
            is_extra=self._count_if_extra("figure"),
        )
        png = base64.b64encode(picture.png).decode()
        _display({"image/png": png, "text/plain": _titled(title, item.labels)}, item)
        _show_table(item, item.table_labels, record=False)

    def interactive(self, title: str, figure: Any) -> None:
        """Save a Plotly figure as a page that needs no network, and lead to it from the report."""
        stem = self._file_stem(title)
        if self._out:
            figure = figure.update_layout(title={"text": escape(title, quote=False), "x": 0.01})
            page = figure.to_html(div_id=stem, config={"displayModeBar": False})
            self._save(f"{stem}.html", page.encode())
        text = f"{title}: open {stem}.html, beside the report."
        _say(Item(kind="link", text=text, name=stem), text)

    def findings(self, findings: pd.DataFrame) -> None:
        """The unfolded rows of `check`: each kind is shown once, and all are saved."""
        self.headline(check_tables.findings_headline(findings))
        self.table("Findings", findings, shown=check_tables.by_check(findings))

    def steps(self, steps: pd.DataFrame) -> None:
        """The rows of `history`, the newest event first."""
        self.grid(history_tables.TITLE, history_tables.steps_grid(steps), steps, rank=0)

    def claims(self, claims: pd.DataFrame, caption: str) -> None:
        """The rows of `audit`, with their faults."""
        if len(claims):
            self.headline(check_tables.claims_headline(claims))
            title, shown = (
                "The report's claims, recomputed from its tables",
                check_tables.claims_table(claims),
            )
            saved = claims.drop(columns="fault")
            self.table(title, saved, shown=shown, caption=caption, file="claims.csv", rank=0)

    def name_of(self, rows: pd.DataFrame) -> str:
        """A short name for a file of these rows: their experiment and workload."""
        row = naming.common(rows, ["experiment", "pattern", "block_kib"])
        points = self.data.points
        several = (
            points.loc[points["pattern"].isin([row.get("pattern")]), "block_kib"].nunique() > 1
        )
        size = f"{row.pop('block_kib'):g}k" if "block_kib" in row else ""
        words = [word for word in row.values() if word != naming.UNNAMED]
        return " ".join([*words, size if several else ""])

    def _add_table(self, item: Item, saved: pd.DataFrame, file: str) -> str:
        """Name it, save it and show it."""
        stem = Path(file).stem if file else self._file_stem(item.name or item.text)
        self._save(f"{stem}.csv", tables.as_csv(saved))
        is_extra = self._count_if_extra("table")
        item = msgspec.structs.replace(item, name=stem, footer=self._footer, is_extra=is_extra)
        _show_table(item, item.labels, record=True)
        return stem

    def _count_if_extra(self, kind: str) -> bool:
        """Whether a figure or a table is being made of a group beyond the first few."""
        if self._in_extra_group:
            self._extras[kind] += 1
        return self._in_extra_group

    def _for_reading(
        self, frame: pd.DataFrame, results: Sequence[str]
    ) -> tuple[pd.DataFrame, list[str]]:
        """The rows, sorted unless a report or curves set their order, and the columns to show."""
        columns = list(brief(frame, results).columns)
        if not self.data.report and "curve" not in frame:
            frame = ordered(frame, [name for name in columns if name not in (*results, "repeats")])
        return self._marked(frame), columns

    def _without_baseline(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["figure"].notna()] if self.baseline and "figure" in frame else frame

    def _with_baseline(self, figure: Figure, rows: pd.DataFrame) -> pd.DataFrame:
        x = naming.common(rows, ["axis"]).get("axis")
        base = alike(self.baseline.points, rows, x) if self.baseline and x else rows[:0]
        if base.empty:
            return rows
        for ax in (ax for ax in figure.axes if ax in DRAWN):
            charts.underlay(ax, base)
        return pd.concat([rows, base.drop(columns="figure")], ignore_index=True)

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A derived row takes on the doubts of the points that it rests on."""
        ids = known(frame, "point", "base_point")
        if "doubted_by" in frame or not ids:
            return frame
        doubts, doubted_by = self._doubted_by, []
        for row_points in keys(frame, ids):
            checks = dict.fromkeys(doubts[point] for point in row_points if point in doubts)
            doubted_by.append(";".join(checks) or None)
        return frame.assign(doubted_by=pd.Series(doubted_by, frame.index, str))

    def _file_stem(self, words: str) -> str:
        """A file name that starts with the page's, so that no two notebooks share one."""
        slug = re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-").removeprefix(self._name)
        wanted = stem = f"{self._name}-{slug.strip('-')}"[:_MAX_NAME].strip("-")
        count = 1
        while stem in self._used:
            count += 1
            stem = f"{wanted}-{count}"
        self._used.add(stem)
        return stem

    def _sourced(self, frame: pd.DataFrame, shown: Sequence[str] | None) -> pd.DataFrame:
        """The columns shown first, then those that are not empty, and where it came from."""
        filled = frame.columns[frame.notna().any().to_numpy()].difference(
            [*BOOKKEEPING], sort=False
        )
        kept = frame[list(dict.fromkeys([*(shown or ()), *filled]))]
        source = {"dataset": self.data.name, "origin": self.data.origin}
        return kept.assign(**{key: value for key, value in source.items() if key not in kept})

    def _save(self, file: str, content: bytes) -> None:
        if self._out and (moved := replace_keeping_edits(self._out / file, content)):
            _say(None, moved_note(self._out / file, moved), "<small>{}</small>")


def _in_one(frames: Iterator[pd.DataFrame]) -> pd.DataFrame:
    """Stacked a hundred at a time, so that no more are in memory at once."""
    return stacked(map(stacked, iter(lambda: list(islice(frames, 100)), [])))


def _labels(label: Labels) -> tuple[str, ...]:
    """Each label once, from text such as "Table 17; Table 20" or a column of such text."""
    texts = [label] if isinstance(label, str) else [one for one in label if isinstance(one, str)]
    parts = (part.strip() for text in texts for part in text.split(";"))
    return tuple(dict.fromkeys(filter(None, parts)))


def _titled(title: str, labels: Sequence[str]) -> str:
    return f"{', '.join(labels)}: {title}" if labels else title


def _show_table(item: Item, labels: Sequence[str], *, record: bool) -> None:
    if item.grid is None:
        if record:
            _say(item, f"{item.text} is saved as {item.name}.csv.", "<small>{}</small>")
        return
    title = _titled(item.text, labels)
    below = " ".join(filter(None, [item.caption, item.grid.note, item.footer]))
    table = printing.as_html(item.grid)
    markup = f"<strong>{escape(title)}</strong>{table}<small>{escape(below)}</small>"
    text = "\n".join([title, printing.as_text(item.grid), below])
    _display({"text/html": markup, "text/plain": text}, item if record else None)


def _say(item: Item | None, text: str, markup: str = "{}") -> None:
    _display({"text/html": markup.format(escape(text)), "text/plain": text}, item)


def _display(bundle: dict[str, str], item: Item | None) -> None:
    if "text/html" in bundle:
        # These classes keep MathJax from reading a user's dollar signs.
        bundle["text/html"] = (
            f'<div class="tex2jax_ignore mathjax_ignore">{bundle["text/html"]}</div>'
        )
    metadata = {METADATA_KEY: msgspec.json.encode(item).decode()} if item else {}
    display(bundle, raw=True, metadata=metadata)  # type: ignore[no-untyped-call]
