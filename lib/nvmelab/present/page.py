"""A notebook's page of the report: it shows each table and figure, and saves it when asked."""

import base64
import re
from collections.abc import Iterable, Sequence
from html import escape
from os import PathLike
from pathlib import Path

import msgspec
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from nvmelab.model.dataset import Dataset
from nvmelab.present import tables, theme
from nvmelab.present.items import METADATA_KEY, Item
from nvmelab.present.sources import open_dataset, provenance

Labels = str | Iterable[str]
Place = str | PathLike[str]

_MAX_NAME = 90


class Page:
    """Takes a notebook's parameters. Without `out`, it only shows."""

    def __init__(
        self,
        name: str,
        dataset: Place,
        *,
        out: Place | None = "",
        baseline: Place | None = "",
        names: str | Sequence[str] = (),
        describe: Place | None = "",
    ) -> None:
        self.data: Dataset = open_dataset(dataset, names, describe)
        self.baseline: Dataset | None = open_dataset(baseline) if baseline else None
        self._name = name
        self._out = Path(out) if out else None
        self._used: set[str] = set()
        self._footer = provenance(self.data, self.baseline)
        _say(None, " ".join([self._footer, *self.data.caveats]), "<small>{}</small>")

    def headline(self, text: str) -> None:
        """A computed finding, which the report puts first. It must make sense on its own."""
        _say(Item(kind="headline", text=text), text, "<strong>{}</strong>")

    def note(self, text: str) -> None:
        """A sentence that stays in its place among the tables and figures."""
        _say(Item(kind="note", text=text), text)

    def skip(self, reason: str) -> None:
        """Say why the notebook does not apply. Its later cells still run, on nothing."""
        _say(Item(kind="skip", text=reason), f"Skipped: {reason}", "<em>{}</em>")

    def table(
        self,
        title: str,
        frame: pd.DataFrame,
        *,
        columns: Sequence[str] | None = None,
        label: Labels = (),
        caption: str = "",
        name: str = "",
        file: str = "",
        shown: pd.DataFrame | None = None,
    ) -> None:
        """Show `columns`, and save the whole frame. A frame without rows is left out.

        `label` is a published report's own numbering. `file` saves the frame exactly as it is,
        under a fixed name such as claims.csv. `shown` stands in for the frame on the page.
        """
        if frame.empty:
            return
        stem = Path(file).stem if file else self._file_stem(name or title)
        self._save(f"{stem}.csv", tables.as_csv(frame if file else self._sourced(frame, columns)))
        item = Item(
            kind="table",
            text=title,
            name=stem,
            labels=_labels(label),
            grid=tables.to_grid(frame if shown is None else shown, columns),
            caption=caption,
            footer=self._footer,
        )
        _show_table(item, item.labels, record=True)

    def figure(
        self,
        title: str,
        figure: Figure,
        frame: pd.DataFrame,
        *,
        columns: Sequence[str] | None = None,
        label: Labels = (),
        table_label: Labels = (),
        caption: str = "",
        name: str = "",
        show_table: bool = True,
    ) -> None:
        """Show a figure from `theme.new_figure` beside the table of what it draws.

        With `show_table` off, as for a long time series, the numbers are only saved.
        """
        if frame.empty:
            return
        stem = self._file_stem(name or title)
        drawn = theme.render(figure, title, self._footer)
        self._save(f"{stem}.svg", drawn.svg)
        self._save(f"{stem}.png", drawn.png)
        self._save(f"{stem}.csv", tables.as_csv(self._sourced(frame, columns)))
        item = Item(
            kind="figure",
            text=title,
            name=stem,
            labels=_labels(label),
            table_labels=_labels(table_label),
            grid=tables.to_grid(frame, columns) if show_table else None,
            caption=caption,
            footer=self._footer,
            title_pt=drawn.title_pt,
        )
        picture = base64.b64encode(drawn.png).decode()
        _display({"image/png": picture, "text/plain": _titled(title, item.labels)}, item)
        _show_table(item, item.table_labels, record=False)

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
        """With the columns that say where it came from, and without those that are empty."""
        kept = frame[[name for name in frame if name in (shown or ()) or frame[name].notna().any()]]
        source = {"dataset": self.data.name, "origin": self.data.origin}
        return kept.assign(**{key: value for key, value in source.items() if key not in kept})

    def _save(self, file: str, content: bytes) -> None:
        if self._out:
            self._out.mkdir(parents=True, exist_ok=True)
            (self._out / file).write_bytes(content)


def _labels(label: Labels) -> tuple[str, ...]:
    """Each label once, from text such as "Table 17; Table 20" or a column of such text."""
    texts = [label] if isinstance(label, str) else [one for one in label if isinstance(one, str)]
    parts = (part.strip() for text in texts for part in text.split(";"))
    return tuple(dict.fromkeys(filter(None, parts)))


def _titled(title: str, labels: Sequence[str]) -> str:
    return f"{', '.join(labels)}: {title}" if labels else title


def _show_table(item: Item, labels: Sequence[str], *, record: bool) -> None:
    if item.grid is None:
        return
    title = _titled(item.text, labels)
    below = " ".join(filter(None, [item.caption, item.grid.note, item.footer]))
    markup = (
        f"<strong>{escape(title)}</strong>{tables.as_html(item.grid)}<small>{escape(below)}</small>"
    )
    text = "\n".join([title, tables.as_text(item.grid), below])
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
