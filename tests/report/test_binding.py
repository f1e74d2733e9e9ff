"""From executed notebooks to a report: page one, order, marks and length. No kernel runs."""

import json
import re
import subprocess

import msgspec
import pytest
from msgspec.structs import replace

from nvmelab.present.items import METADATA_KEY, Grid, Item
from nvmelab.report import assembly, length
from nvmelab.report.document import read_document
from nvmelab.report.folders import About
from tests.report.support import pdf_pages, read_rows, require

ABOUT = About(
    name="lab",
    title="The lab",
    origin="measured",
    provenance="Data: lab.",
    citation="",
    caveats=["A longer caveat."],
    points=4,
    runs=12,
    failed_runs=0,
)
SVG = """<?xml version="1.0"?>
<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"
 width="576pt" height="{0}pt" viewBox="0 0 576 {0}">
<defs><path id="m1" d="M0 0h9v9z"/></defs>
<g id="axes_1"><use xlink:href="#m1"/><text y="20"> id="m1" url(#m1)</text></g></svg>"""


def grid(rows=3, **more):
    return Grid(["Depth", "IOPS"], [True, True], [[str(n), "9"] for n in range(rows)], **more)


def table(name, rows=3, **more):
    return Item(**{"kind": "table", "text": name, "name": name, "grid": grid(rows), **more})


def figure(name, **more):
    return table(name, kind="figure", **more)


def say(kind, text):
    return Item(kind=kind, text=text)


def write(folder, notebooks, height_pt=260):
    """Each notebook is a list of items, and of Markdown that is tagged `report`."""
    for name, pieces in notebooks.items():
        cells = []
        for piece in [f"# {name[3:-6].capitalize()}\n\nIts question.", *pieces]:
            if isinstance(piece, str):
                tagged = {"tags": ["report"]}
                cells.append({"cell_type": "markdown", "metadata": tagged, "source": piece})
                continue
            output = {"metadata": {METADATA_KEY: msgspec.json.encode(piece).decode()}}
            cells.append({"cell_type": "code", "metadata": {}, "outputs": [output]})
            (folder / f"{piece.name}.csv").write_text("a\n1\n")
            (folder / f"{piece.name}.svg").write_text(SVG.format(height_pt))
        (folder / name).write_text(json.dumps({"cells": cells}))
    return sorted(notebooks)


def bind(folder, notebooks, *, about=ABOUT, full=False, **options):
    assembly.assemble(folder, about, write(folder, notebooks, **options), full=full)
    return (folder / "report.html").read_text(), pdf_pages(folder / "report.pdf")


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


@pytest.mark.parametrize("height_pt", [200, 1500])
def test_page_one_holds_the_summary_and_nothing_else(tmp_path, height_pt):
    findings = [f"Finding {number} " + "of thirty words " * 9 + "ends." for number in range(5)]
    summary = [
        say("note", "What was tested. " * 12),
        *(say("headline", text) for text in findings),
        figure("Best figure", x="jobs;jobs", y="iops;p99_us"),
        say("caveat", "Trust them so far."),
        table("summary", grid=None),
    ]
    notebooks = {"00-summary.ipynb": summary, "02-depth.ipynb": [table("Rates")]}
    page, (first, second) = bind(tmp_path, notebooks, height_pt=height_pt)
    parts = ["The lab", "What was tested", *findings, "Best figure", "Trust them so far."]
    assert in_order(first, *parts) and in_order(page, *parts, "A longer caveat.", "Rates")
    assert not re.search("Summary|Its question|Depth|caveat|Contents", first)
    assert in_order(second, "A longer caveat.", "Contents", "Rates")
    index = {row["file"]: (row["x"], row["y"]) for row in read_rows(tmp_path / "index.csv")}
    assert index["Best figure.svg"] == ("jobs;jobs", "iops;p99_us")
    assert {"summary.csv", "Best figure.csv"} < set(index)


def test_results_lead_and_open_with_their_headlines(tmp_path):
    notebooks = {
        "01-setup.ipynb": [table("Hosts")],
        "02-depth.ipynb": [table("Rates"), say("headline", "It peaks."), say("title", "Jobs")],
        "09-validity.ipynb": [table("Checks")],
        "10-mine.ipynb": [table("Mine too")],
    }
    page, pages = bind(tmp_path, notebooks)
    for text in (page[page.index("<main>") :], " ".join(pages)):
        parts = ["Jobs", "It peaks.", "Its question.", "Rates", "Mine too", "Checks", "Hosts"]
        assert in_order(text, *parts, "Made by nvmelab")


def test_a_selection_is_named_and_so_is_a_notebook_that_ignores_it(tmp_path):
    about = replace(ABOUT, where=["pattern=randread"], all_points=12)
    page, pages = bind(tmp_path, {"02-old.ipynb": [table("Rates")]}, about=about)
    for text in (page, pages[0]):
        assert "a selection: the 4 of 12 points with pattern=randread." in text
    assert "This section is of all points" in page


def test_figures_in_one_page_share_no_id(tmp_path):
    page, _ = bind(tmp_path, {"02-depth.ipynb": [figure("One"), figure("Two")]})
    tags = " ".join(re.findall("<[^>]+>", page[: page.index("<script>")]))
    ids = re.findall(r' id="([^"]+)"', tags)
    assert len(ids) == len(set(ids))
    assert re.findall('xlink:href="#([^"]+)"', tags) == [one for one in ids if "m1" in one]
    assert page.count('> id="m1" url(#m1)</text>') == 2


def test_marks_lead_to_their_reason_even_in_a_shortened_table(tmp_path):
    marked = Grid(["Depth"], [True], [["1"], ["2 †"]], doubts=[[], ["unlisted", "drift"]])
    reasons = ["noise"] * 399 + ["drift"]
    rows = [[check, f"Reason {number}."] for number, check in enumerate(reasons)]
    findings = Grid(["Check", "Message"], [False, False], rows, reasons=reasons)
    notebooks = {
        "02-depth.ipynb": [figure("Rates", grid=marked, doubts=("noise",), rank=0)],
        "09-validity.ipynb": [table("Findings", grid=findings)],
    }
    page, pages = bind(tmp_path, notebooks)

    def reason(link):
        anchor = re.search(rf'href="#([^"]+)"[^>]*>{link}</a>', page)[1]
        return re.search(rf'<tr id="{anchor}">.*?(Reason \d+)', page)[1]

    assert (reason("†"), reason("drift"), reason("noise")) == ("Reason 399",) * 2 + ("Reason 0",)
    assert len(pages) <= 4 and "24 of 400 rows" in page
    (place,) = [number for number, text in enumerate(pages, start=1) if "Reason 399." in text]
    assert f"Reasons for †: drift (page {place})." in " ".join(pages)
    require("pdftohtml")
    command = ["pdftohtml", "-xml", "-i", "-stdout", tmp_path / "report.pdf"]
    links = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.search(rf'<a href="[^"]*#{place}">[^<]*†', links)


def shown(document):
    return [exhibit.file for section in document.sections for exhibit in section.exhibits]


def test_what_matters_least_goes_first(tmp_path):
    notebooks = {
        "02-a.ipynb": [figure("a1"), table("a2"), figure("a3", rank=2), table("kept", rank=0)],
        "03-b.ipynb": [table("b1"), table("b2"), table("printed", labels=("Table 1",), rank=9)],
        "10-own.ipynb": [table("own", rank=9)],
    }
    document = read_document(
        tmp_path, ABOUT, write(tmp_path, notebooks), user_notebooks=["10-own.ipynb"]
    )
    gone = []
    for budget in range(9, -1, -1):
        fitted = length.fitted(document, budget, lambda draft: len(shown(draft)))
        assert len(shown(fitted)) == max(budget, 2) + 1
        gone += [file for file in shown(document) if file not in shown(fitted) + gone]
    assert gone == ["a3.csv", "a3.svg", "a1.csv", "b2.csv", "a2.csv", "b1.csv", "a1.svg"]
    assert shown(fitted) == ["kept.csv", "printed.csv", "own.csv"]


def test_what_is_left_out_is_counted_and_indexed_and_full_prints_it(tmp_path):
    many = [table(f"Rates{number}", rows=250 if number == 0 else 12) for number in range(20)]
    notebooks = {
        "02-depth.ipynb": [*many, "## Aside\n\nOn the last table.", table("Last", rank=2)],
        "03-more.ipynb": [table("Undrawn", grid=None, left_out=7)],
    }
    page, pages = bind(tmp_path, notebooks)
    text = " ".join(pages)
    kept = len(re.findall(r"Table 1\.\d+\.", text))
    assert len(pages) == length.page_budget(ABOUT) == 4 and 1 < kept < 20
    for said in (text, page):
        assert f"Left out for length: {21 - kept} tables." in said
        assert f"Left out here for length: {21 - kept + 7} figures and tables." in said
        assert "24 of 250 rows. Rates0.csv has them all." in said and "Aside" not in said
    assert len(read_rows(tmp_path / "index.csv")) == 22

    text = " ".join(bind(tmp_path, notebooks, full=True)[1])
    assert len(re.findall(r"Table 1\.\d+\.", text)) == 21
    assert "249" in text and "On the last table." in text


def test_a_users_own_table_stops_only_at_the_most_rows(tmp_path):
    names = write(tmp_path, {"20-own.ipynb": [table("Mine", rows=250)]})
    assembly.assemble(tmp_path, ABOUT, names, user_notebooks=names)
    assert "200 of 250 rows. Mine.csv has them all." in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("origin", "most"), [("imported", 16), ("emulated", 30)])
def test_no_size_of_dataset_has_a_larger_budget(origin, most):
    huge = replace(ABOUT, origin=origin, points=10**5, experiments=500, has_baseline=True)
    assert length.page_budget(huge) == most
