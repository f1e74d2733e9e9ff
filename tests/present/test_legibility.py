"""In every kind of figure, no text overlaps another, is cut off, or is too small for a phone."""

import random

import pandas as pd
import pytest

import nvmelab as nl
from nvmelab.analysis.setup import Node, Topology
from nvmelab.present import diagrams, legends, paper, style, theme
from nvmelab.present.facets import Facet, draw_facets, facets_by
from tests.analysis.made import grid, points, repeated
from tests.present.legibility import faults

WORDS = "xfs WD Samsung MZQL23T8HCLS-00A07 mirrored with_journal_and_cache 3.84TB $5 io_uring"
RESULTS = ["iops", "bw_mibps", "lat_mean_us", "p99_us", "busy_cores", "iops_per_core"]


class Study:
    """Seeded points. An even seed gives many long names, and an odd one a few short ones."""

    def __init__(self, seed):
        self.random, self.crowded = random.Random(seed), seed % 2 == 0

    def count(self, most):
        return self.random.randint(max(2, most * 2 // 3), most) if self.crowded else 3

    def name(self):
        words = self.random.choices(WORDS.split(), k=self.random.randint(1, 7))
        return self.random.choice(" _").join(words) if self.crowded else words[0][:4]

    def names(self, most):
        return [f"{self.name()}{number}" for number in range(self.count(most))]

    def depths(self):
        step = self.random.choice([lambda n: 2**n, lambda n: 1 + n, lambda n: 1500 * (n + 1)])
        return [step(n) for n in range(self.count(12))]

    def points(self, **factors):
        rows, scale = grid(**factors), 10 ** self.random.uniform(-1, 7)
        for row in rows:
            for result in RESULTS:
                if row is rows[0] or self.random.random() > 0.1:
                    value = scale * self.random.uniform(0.1, 1)
                    row |= repeated(result, [value * 0.97, value, value * 1.03])
        doubts = [self.random.choice(["warning", None]) for _ in rows]
        return points(rows).assign(doubt=doubts)

    def panels(self, rows, **columns):
        figure, panels = nl.panels(rows, RESULTS[: self.random.randint(1, 6)])
        for y, ax in panels.items():
            nl.plot(rows, y=y, ax=ax, **columns)
        return figure


def curves(study):
    rows = study.points(drive=study.names(12), queue_depth=study.depths())
    rows["ratio"] = rows["iops"] / rows["iops"].min()
    return study.panels(rows, x="queue_depth", hue="drive", ratios="ratio")


def against_a_result(study):
    rows = study.points(drive=study.names(4), queue_depth=study.depths()).dropna(subset=RESULTS)
    return study.panels(rows, x="iops", hue="drive")


def bars(study):
    return study.panels(study.points(drive=study.names(24)), x="drive")


def grouped_bars(study):
    rows = study.points(drive=study.names(6), setup=study.names(4))
    return study.panels(rows, x="drive", hue="setup")


def facets(study):
    systems, chosen = study.names(12), []
    for _ in range(study.count(6)):
        some = study.random.sample(systems, len(systems) - 1)
        if study.random.random() < 0.5:
            rows = study.points(system=some, queue_depth=study.depths())
            chosen.append(Facet(study.name(), rows, "queue_depth", "iops", "system"))
        else:
            chosen.append(Facet(study.name(), study.points(system=some), "system", "p99_us", None))
    return draw_facets(chosen)


def unlike_facets(study):
    """Each panel has systems of its own, and those of the last have short names."""
    groups = [study.names(8), study.names(4), [f"kernel pair, {n} digests" for n in range(4)]]
    parts = [study.points(system=names) for names in groups]
    return draw_facets([Facet(study.name(), rows, "system", "iops", None) for rows in parts])


def matrix(study):
    rows = study.points(drive=study.names(12), setup=study.names(8))
    return nl.matrix(rows, x="drive", y=RESULTS[: study.count(3)], hue="setup")


def stack(study):
    return nl.stack(study.points(drive=study.names(24)), parts=RESULTS, unit="µs")


def ratios(study):
    where = study.names(24)
    sizes = pd.Series([2 ** study.random.uniform(-3, 3) for _ in where])
    ends = {"verdict_low": sizes / 2, "verdict_high": sizes * 2, "verdict": "better"}
    return nl.plot_ratios(pd.DataFrame({"where": where, "ratio": sizes, **ends}))


def topology(study):
    target = Node(name=study.name(), role="target", holds=study.name())
    others = [Node(name=n, role="initiator", links_gbps=(100, 25, 10)) for n in study.names(5)]
    return diagrams.topology(Topology(hosts=(target, *others)))


def layout(study):
    return diagrams.layout(*[study.count(128)] * 3)


KINDS = [curves, against_a_result, bars, grouped_bars, facets, unlike_facets, matrix, stack, ratios]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [*KINDS, topology, layout])
def test_a_figure_of_a_report_is_legible(kind, seed):
    study = Study(seed)
    figure = kind(study)
    legends.one_legend(figure)
    style.render(figure, " ".join(study.names(4)), " ".join(study.names(6)))
    assert faults(figure) == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("x", "hue"), [("queue_depth", "drive"), ("drive", "queue_depth")])
def test_a_figure_of_plot_alone_is_legible(x, hue, seed):
    study = Study(seed)
    rows = study.points(drive=study.names(12), queue_depth=[1, 8])
    assert faults(nl.plot(rows, x=x, y="iops", hue=hue).figure) == []
    style.reset()


def test_the_panels_of_plot_are_legible():
    study = Study(0)
    rows = study.points(drive=study.names(6), queue_depth=[1, 8], setup=study.names(4))
    first, *_ = nl.plot(rows, x="queue_depth", y="iops", hue="drive", panel="setup")
    assert faults(first.figure) == []
    style.reset()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("width_in", [3.33, 7])
@pytest.mark.parametrize(("x", "hue"), [("jobs", "drive"), ("drive", "jobs")])
def test_a_figure_for_a_paper_is_legible(x, hue, width_in, seed, monkeypatch):
    study, saved = Study(seed), []
    rows = study.points(drive=study.names(6), jobs=[1, 8], setup=study.names(4))
    with monkeypatch.context() as patch:
        patch.setattr(theme.ThemedFigure, "savefig", lambda figure, *_, **__: saved.append(figure))
        chosen = facets_by(rows, ["setup"], [x], "iops", [hue])
        paper.column_figure(chosen, width_in=width_in, form="png")
    assert faults(saved[0], on_phone=False) == [] and saved[0].get_figwidth() == width_in


def test_the_check_sees_an_overlap_a_cut_and_small_letters():
    figure, (ax,) = style.new_figure()
    ax.text(0.5, 0.5, "one"), ax.text(0.5, 0.5, "two"), figure.text(0.99, 0.5, "edge")
    figure.text(0.3, 0.3, "tiny", fontsize=7)
    assert faults(figure) == ["'edge' is cut off", "'tiny' is too small", "'one' overlaps 'two'"]
