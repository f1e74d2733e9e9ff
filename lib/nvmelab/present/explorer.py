"""Any result against any factor, chosen with widgets."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.selection import Where, brief, known, select
from nvmelab.checks.doubts import marked
from nvmelab.datasets.published import published_names
from nvmelab.model import resources
from nvmelab.model.columns import WORKLOAD, results_among
from nvmelab.model.declarations import own_columns
from nvmelab.model.errors import InputError
from nvmelab.model.factors import count, factors_of, groups, sweeps, varying
from nvmelab.model.words import heading
from nvmelab.present import charts, legends, printing, style, tables
from nvmelab.present.items import MARK
from nvmelab.present.series import missing_note, plottable
from nvmelab.present.sources import doubts, open_datasets, provenance

_MOST_SERIES = 12


class Explorer:
    """Choices above the figure and table that they give, and the `code` that draws the same.

    >>> print(Explorer("optane-2018").code)
    import nvmelab
    points = nvmelab.with_doubts(nvmelab.load('optane-2018', names='auto'))
    nvmelab.plot(points, x='initiator', y='iops')
    """

    def __init__(
        self,
        dataset: str,
        *,
        names: str | Sequence[str] = (),
        describe: str = "",
        where: Where = None,
    ) -> None:
        self._options = {dataset: (names, describe, where)}
        wide = {"layout": widgets.Layout(width="95%", max_width="46em")}
        offered = list(dict.fromkeys([dataset, *_on_offer()]))
        self.dataset = widgets.Dropdown(description="Dataset", options=offered, **wide)
        self.path = widgets.Text(description="or a path", continuous_update=False, **wide)
        self.result = widgets.Dropdown(description="Result", **wide)
        self.factor = widgets.Dropdown(description="Against", **wide)
        self.view = widgets.Dropdown(description="Of", **wide)
        self.picture = widgets.Image(layout=widgets.Layout(width="100%", max_width="880px"))
        self.table, self.code = widgets.HTML(), ""
        # What the user picked, kept through datasets that lack it.
        self._chosen: dict[Any, Any] = {}
        self._busy = False
        self._update(0)
        for step, choice in ((0, self.dataset), (1, self.result), (1, self.factor), (2, self.view)):
            choice.observe(lambda change, step=step: self._update(step, change["owner"]), "value")
        self.path.observe(self._add_path, "value")
        choices = [self.dataset, self.path, self.result, self.factor, self.view]
        self._box = widgets.VBox([*choices, self.picture, self.table])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = self._box._repr_mimebundle_(**options)
        return {**bundle, "text/plain": "The widgets appear when this cell runs in JupyterLab."}

    def _add_path(self, _change: object) -> None:
        if path := self.path.value.strip():
            self._busy = True
            self.dataset.options = list(dict.fromkeys([*self.dataset.options, path]))
            self.dataset.value = path
            self._busy = False
            self._update(0)

    def _update(self, first_step: int, changed: Any = None) -> None:
        """A step sets the choices below it, which must not start updates of their own."""
        if self._busy:
            return
        self._busy = True
        if changed is not None:
            self._chosen[changed] = changed.value
        try:
            for step in (self._load, self._select, self._draw)[first_step:]:
                step()
        except InputError as error:
            self.picture.layout.display = "none"
            self.table.value, self.code = escape(str(error)), ""
        finally:
            self._busy = False

    def _offer(self, choice: Any, options: Iterable[tuple[str, str]]) -> None:
        choice.options = list(options)
        offered = [value for _, value in choice.options]
        wanted = self._chosen.get(choice)
        choice.value = wanted if wanted in offered else next(iter(offered), None)

    def _load(self) -> None:
        self.result.options = self.factor.options = self.view.options = ()
        names, describe, where = self._options.get(self.dataset.value, ((), "", None))
        self._data, _ = open_datasets(self.dataset.value, None, names, describe)
        self._doubts = doubts(self._data)
        self._points = points = select(marked(self._data.points, self._doubts), where)
        path = self.dataset.value if self._data.report else str(self._data.path)
        given = f"{path!r}, names={names or 'auto'!r}"
        if describe:
            given += f", describe={describe!r}"
        loaded = f"nvmelab.with_doubts(nvmelab.load({given}))"
        self._loading = f"nvmelab.select({loaded}, {where!r})" if where else loaded
        swept = sorted(sweeps(points)[["factor", "values"]].to_numpy(), key=lambda f: -len(f[1]))
        factors = dict.fromkeys([*(name for name, _ in swept), *factors_of(points)])
        results = known(points, *results_among(points.columns))
        if (chosen := self._chosen.get(self.result)) and chosen not in results:
            results.append(chosen)  # It stays chosen, and is said to be missing.
        for choice, offered in ((self.result, results), (self.factor, list(factors))):
            self._offer(choice, ((heading(name, own_columns(points)), name) for name in offered))

    def _select(self) -> None:
        x, y = self.factor.value, self.result.value
        if y and not known(self._points, y):
            self.view.options = ()
            result = heading(y, own_columns(self._points))
            raise InputError(f"{result} is missing: it was recorded for none of these points.")
        rows = self._points.dropna(subset=x) if x and y else self._points[:0]
        mix = ("pattern", "read_pct") if x in ("pattern", "read_pct") else (x,)
        held = varying(rows, ["experiment", *(name for name in WORKLOAD if name not in mix)])
        views = [view for group in groups(rows, held) for view in _views(group, x, held)]
        views.sort(key=lambda view: (not known(view[0], y), view[0][x].nunique() < 2))
        subjects = [
            naming.subject(view_rows, *(name for name in by if name not in (*held, *WORKLOAD)))
            for view_rows, by in views
        ]
        self._views = dict(zip(naming.distinct(subjects), views, strict=True))
        self._offer(self.view, ((name, name) for name in self._views))
        if not self._views:
            raise InputError("No point has both this result and this factor.")

    def _draw(self) -> None:
        (rows, held), x, y = self._views[self.view.value], self.factor.value, self.result.value
        hue = naming.apart(rows, x)
        figure, (ax,) = style.new_figure()
        charts.plot(rows, x=x, y=y, hue=hue, ax=ax)
        legends.one_legend(figure)
        self.picture.value = style.render(figure, self.view.value, provenance(self._data)).png
        self.picture.layout.display = None
        where = naming.common(rows, held)
        chosen = f"nvmelab.select(points, {where!r})" if where else "points"
        hue_argument = f", hue={hue!r}" if hue else ""
        call = f"nvmelab.plot({chosen}, x={x!r}, y={y!r}{hue_argument})"
        self.code = f"import nvmelab\npoints = {self._loading}\n{call}"
        grid = tables.to_grid(rows, list(brief(rows, [y]).columns))
        shown = plottable(rows, [x], y, hue)
        notes = [naming.conditions(rows), missing_note(shown, y, hue), *self._reasons(rows)]
        self.table.value = (
            '<div class="jp-RenderedHTMLCommon tex2jax_ignore mathjax_ignore">'
            f"<pre>{escape(self.code)}</pre>{printing.as_html(grid)}"
            f"{'<br>'.join(map(escape, filter(None, notes)))}</div>"
        )

    def _reasons(self, rows: pd.DataFrame) -> list[str]:
        """A line for each reason that a point is doubted."""
        doubted = zip(naming.labels(rows), rows["point"], strict=True)
        return [
            f"{MARK} {label or point}: {finding.message}"
            for label, point in doubted
            for finding in self._doubts.get(point, ())
        ]


def _views(rows: pd.DataFrame, x: str, held: list[str]) -> list[tuple[pd.DataFrame, list[str]]]:
    """Split the rows by one factor after another, until each view has few enough series."""
    hue = naming.apart(rows, x)
    whole = [name for name in hue if rows[name].notna().all()]
    if count(rows, hue) <= _MOST_SERIES or len(hue) < 2 or not whole:
        return [(rows, held)]
    name = min(whole, key=lambda name: count(rows, [name]))
    return [view for part in groups(rows, [name]) for view in _views(part, x, [*held, name])]


def _on_offer() -> list[str]:
    shipped = [path for path in resources.find_all("data", "*") if path.is_dir()]
    local = [path for folder in ("data", "../data") for path in sorted(Path(folder).glob("*/"))]
    names = [f"data/{path.name}" for path in shipped + local if path.name != "published"]
    return [*published_names(), *names]
