"""Any result against any factor, in code or with widgets."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd
from matplotlib.figure import Figure

from nvmelab.datasets.published import published_names
from nvmelab.model import resources
from nvmelab.model.columns import RESULTS
from nvmelab.model.errors import InputError
from nvmelab.present import tables
from nvmelab.present.sources import open_dataset, provenance

from ..analysis import grouping, sweeps
from ..analysis.sweeps import Sweep
from ..present import phrases, plots, theme
from ..present.wording import heading

_WORKING_DATA = (Path("data"), Path("../data"))  # A notebook runs in notebooks/.


def results_in(points: pd.DataFrame) -> list[str]:
    return [name for name in RESULTS if points[name].notna().any()]


def factors_in(points: pd.DataFrame) -> list[str]:
    """Those that vary within an experiment come first, numbers before words."""
    groups = grouping.experiments(points)

    def interest(name: str) -> tuple[bool, bool, int]:
        levels = max(rows[name].nunique() for rows in groups)
        return levels > 1, pd.api.types.is_numeric_dtype(points[name]), levels

    return sorted(grouping.factors_of(points), key=interest, reverse=True)


def views(points: pd.DataFrame, result: str, factor: str) -> list[Sweep]:
    """One for each experiment and workload that has both, those that vary the factor first."""
    rows = points.dropna(subset=[result, factor])
    along = ("pattern", "read_pct") if factor in ("pattern", "read_pct") else (factor,)
    held = [name for name in (*grouping.EXPERIMENT, *grouping.WORKLOAD) if name not in along]
    groups = sorted(grouping.groups(rows, held), key=lambda group: group[factor].nunique() < 2)
    if factor == "read_pct":
        groups = [group.assign(pattern=None) for group in groups]
    if pd.api.types.is_numeric_dtype(rows[factor]):
        whole = (sweeps.as_curves(group, factor, grouping.factors_of(group)) for group in groups)
        return [view for sweep in whole for view in sweeps.split(sweep, sweeps.MAX_CURVES)]
    return [view for group in groups for view in _bars(group, factor)]


def title(view: Sweep, result: str, factor: str) -> str:
    return f"{heading(result)} against {phrases.plural(factor)}: {phrases.subject(view)}"


def plot(view: Sweep, result: str) -> Figure:
    """Curves along a factor that is a number, and bars for one that is a word."""
    return plots.scaling(view, [result]) if view.axis else plots.point_bars(view, [result])


def _bars(rows: pd.DataFrame, factor: str) -> list[Sweep]:
    """Points that differ only in the factor stand next to each other."""
    factors = grouping.factors_of(rows)
    others = grouping.telling_apart(rows, (name for name in factors if name != factor))
    rows = grouping.ordered(rows, [*others, factor]).assign(curve=range(len(rows)))
    return [
        Sweep(rows.iloc[start : start + sweeps.MAX_BARS], "", tuple(factors), (*others, factor))
        for start in range(0, len(rows), sweeps.MAX_BARS)
    ]


class Explorer:
    """Choices of dataset, result, factor and view, above the figure and table that they give."""

    def __init__(self, dataset: str, *, names: str | Sequence[str] = (), describe: str = ""):
        self._options = {dataset: (names, describe)}
        wide = {"layout": widgets.Layout(width="95%", max_width="46em")}
        self.dataset = widgets.Dropdown(
            description="Dataset", options=list(dict.fromkeys([dataset, *_on_offer()])), **wide
        )
        self.path = widgets.Text(description="or a path", continuous_update=False, **wide)
        self.result = widgets.Dropdown(description="Result", **wide)
        self.factor = widgets.Dropdown(description="Against", **wide)
        self.view = widgets.Dropdown(description="Of", **wide)
        self.picture = widgets.Image(layout=widgets.Layout(width="100%", max_width="880px"))
        self.table = widgets.HTML()
        self._steps = (self._load, self._select, self._draw)
        self._busy = False
        self._update(0)
        for step, choice in ((0, self.dataset), (1, self.result), (1, self.factor), (2, self.view)):
            choice.observe(lambda _change, step=step: self._update(step), "value")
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

    def _update(self, first_step: int) -> None:
        """A step sets the choices below it, which must not start updates of their own."""
        if self._busy:
            return
        self._busy = True
        try:
            for step in self._steps[first_step:]:
                step()
        except InputError as error:
            self.picture.layout.display = "none"
            self.table.value = escape(str(error))
        finally:
            self._busy = False

    def _load(self) -> None:
        try:
            name = self.dataset.value
            self._data = open_dataset(name, *self._options.get(name, ((), "")))
        except InputError:
            self.result.options = self.factor.options = self.view.options = ()
            raise
        _offer(self.result, results_in(self._data.points))
        _offer(self.factor, factors_in(self._data.points))

    def _select(self) -> None:
        result, factor = self.result.value, self.factor.value
        self._views = views(self._data.points, result, factor) if result and factor else []
        self.view.options = [(phrases.subject(view), n) for n, view in enumerate(self._views)]
        if not self._views:
            raise InputError("No point has both this result and this factor.")
        self.view.value = 0

    def _draw(self) -> None:
        view, result = self._views[self.view.value], self.result.value
        words = title(view, result, self.factor.value)
        self.picture.value = theme.render(plot(view, result), words, provenance(self._data)).png
        self.picture.layout.display = None
        grid = tables.to_grid(view.rows, view.columns(result))
        self.table.value = (
            '<div class="jp-RenderedHTMLCommon tex2jax_ignore mathjax_ignore">'
            f"{tables.as_html(grid)}{escape(grid.note)} {escape(phrases.conditions(view))}</div>"
        )


def _offer(choice: Any, columns: list[str]) -> None:
    choice.options = [(heading(name), name) for name in columns]
    choice.value = next(iter(columns), None)


def _on_offer() -> list[str]:
    shipped = [path for path in resources.find_all("data", "*") if path.is_dir()]
    own = [path for folder in _WORKING_DATA for path in sorted(folder.glob("*/"))]
    names = [f"data/{path.name}" for path in shipped + own if path.name != "published"]
    return [*published_names(), *names]
