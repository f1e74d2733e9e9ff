"""From executed notebooks to a report: page one, order, marks and length. No kernel runs."""

import json
import re
import subprocess

import msgspec
import pytest
from msgspec.structs import replace

from nvmelab.present.items import METADATA_KEY, Grid, Item, Mark
from nvmelab.report import assembly, length
from nvmelab.report.content import Reason
from nvmelab.report.document import read_document
from nvmelab.report.folders import About
from nvmelab.report.line_breaks import NO_BREAK, unbroken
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


def say(kind, text, **more):
    return Item(kind=kind, text=text, **more)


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


def bind(folder, notebooks, *, about=ABOUT, full=False, reasons=(), **options):
    assembly.assemble(
        folder, about, write(folder, notebooks, **options), full=full, reasons=reasons
    )
    return (folder / "report.html").read_text(), pdf_pages(folder / "report.pdf")


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


@pytest.mark.parametrize("height_pt", [200, 1500])
def test_page_one_holds_the_summary_and_nothing_else(tmp_path, height_pt):
    findings = [f"Finding {number} " + "of thirty words " * 9 + "ends." for number in range(5)]
    summary = [
        say("note", "What was tested. " * 12),
        table("Scores"),
        figure("Best figure", x="jobs;jobs", y="iops;p99_us"),
        *(say("headline", text) for text in findings),
        say("caveat", "Trust them so far."),
        table("summary", grid=None),
        say("section", "All scores"),
        table("More scores"),
        say("section", "Nothing follows"),
    ]
    notebooks = {"00-summary.ipynb": summary, "02-depth.ipynb": [table("Rates")]}
    page, (first, second) = bind(tmp_path, notebooks, height_pt=height_pt)
    parts = ["The lab", "What was tested", "Scores", "Best figure", *findings, "Trust them so far."]
    assert in_order(first, *parts) and in_order(page, *parts, "A longer caveat.", "Rates")
    assert not re.search("Summary|Its question|All scores|caveat|Contents", first)
    assert in_order(second, "A longer caveat.", "Contents", "Table 1.1. More scores", "Rates")
    assert "1 All scores" in second and "Nothing follows" not in page
    index = {row["file"]: (row["x"], row["y"]) for row in read_rows(tmp_path / "index.csv")}
    assert index["Best figure.svg"] == ("jobs;jobs", "iops;p99_us")
    assert {"summary.csv", "Best figure.csv"} < set(index)


def test_a_crowded_page_one_is_still_one_page_with_its_marks_on_their_lines(tmp_path):
    cells = [[f"workload {n}", f"{n}.5k IOPS at depth 8, 2 jobs  0.83× ~ †"] for n in range(8)]
    scores = Grid(["Workload", "TCP"], [False, True], cells)
    findings = [say("headline", f"Finding {n} " + "of forty words " * 12) for n in range(5)]
    tables = [table(f"Scores{number}", grid=scores) for number in range(3)]
    summary = [*tables, figure("Curves"), *findings, say("caveat", "Trust them so far.")]
    _, (first, second) = bind(tmp_path, {"00-summary.ipynb": summary}, height_pt=450)
    assert "Finding 4" in first and "Trust them so far." in first and "Contents" in second
    command = ["pdftotext", "-layout", tmp_path / "report.pdf", "-"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert ["0.83" in line for line in lines if "†" in line] == [True] * 24


@pytest.mark.parametrize(
    "cell",
    [
        "2.1M_IOPS at_depth_8, 2_jobs_ 0.83×_~_†",
        "1,613 [776,_2,449]_†",
        "a remark that is far too long for a number",
    ],
)
def test_a_number_breaks_only_before_its_load_its_ratio_or_its_interval(cell):
    assert unbroken(cell.replace("_", " ")) == cell.replace("_", NO_BREAK)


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


def pdf_links(folder):
    """The text of each link, with the page that it leads to."""
    require("pdftohtml")
    command = ["pdftohtml", "-xml", "-i", "-stdout", folder / "report.pdf"]
    xml = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [(text, int(page)) for page, text in re.findall(r'<a href="[^"]*#(\d+)">(.*?)</a>', xml)]


def test_each_mark_leads_to_the_reason_of_its_own_point(tmp_path):
    reasons = [Reason(f"p{n}", f"Point {n}", ["drift"], f"Reason {n}.", "") for n in range(400)]
    marks = [Mark(0, 1, ["p399"]), Mark(0, 2, ["sound", "p200"])]
    cells = [["reads", "330k  0.83 ~ †", "1 [0, 2] †"]]
    scores = Grid(["", "a", "b"], [False, True, True], cells, marks=marks)
    summary = [
        table("Scores", grid=scores),
        figure("Curves", points=("p7", "p8")),
        say("headline", "It is <b>slow</b>. †", points=("p300",)),
    ]
    results = [table(f"Rates{number}", rows=12) for number in range(20)]
    notebooks = {"00-summary.ipynb": summary, "02-depth.ipynb": results}
    page, pages = bind(tmp_path, notebooks, reasons=reasons)

    def reached(link):
        anchors = re.findall(rf'href="#([^"]+)"[^>]*>{link}</a>', page)
        return [int(re.search(rf'<tr id="{one}">.*?Reason (\d+)', page)[1]) for one in anchors]

    assert reached("†") == [399, 200, 300] and reached(r"Point \d") == [7, 8]
    assert page.count('<tr id="reason-') == len(read_rows(tmp_path / "doubts.csv")) == 400
    assert "&lt;b&gt;slow" in page
    text = " ".join(pages)
    assert len(pages) <= 4 and "8 of 400 rows" in text
    places = [
        next(place for place, words in enumerate(pages, start=1) if f"Reason {number}." in words)
        for number in (399, 200, 300)
    ]
    assert [place for words, place in pdf_links(tmp_path) if words.strip() == "†"] == places


def test_a_headline_links_to_its_table_or_section_if_that_is_there(tmp_path):
    targets = ["Scores", "Rates", "03-tenants", "04-skipped", "missing"]
    notebooks = {
        "00-summary.ipynb": [table("Scores"), *(say("headline", "So.", table=t) for t in targets)],
        "02-depth.ipynb": [table("Other"), table("Rates")],
        "03-tenants.ipynb": [table("Beside")],
        "04-skipped.ipynb": [say("skip", "No data.")],
    }
    page, pages = bind(tmp_path, notebooks)
    links = re.findall(r'<a class="see" href="#([^"]+)">(.*?)</a>', page)
    texts = ["(table)", "(Table 1.2)", "(Section 2)"]
    assert links == list(zip(["table-0.1", "table-1.2", "section-2"], texts, strict=True))
    assert "So. (table) So. (Table 1.2) So. (Section 2) So. So." in pages[0]
    assert [place for words, place in pdf_links(tmp_path) if "(" in words] == [1, 2, 2]


def shown(document):
    return [exhibit.file for section in document.sections for exhibit in section.exhibits]


def test_what_matters_least_goes_first(tmp_path):
    notebooks = {
        "02-a.ipynb": [figure("a1"), table("a2"), figure("a3", rank=2), table("kept", rank=0)],
        "03-b.ipynb": [table("b1"), table("b2"), table("printed", labels=("Table 1",), rank=9)],
        "01-setup.ipynb": [table("hosts")],
        "09-validity.ipynb": [table("checks"), table("limits", rank=2)],
        "10-own.ipynb": [table("own", rank=9)],
    }
    document = read_document(
        tmp_path, ABOUT, write(tmp_path, notebooks), user_notebooks=["10-own.ipynb"]
    )
    gone = []
    for budget in range(12, -1, -1):
        fitted = length.fitted(document, budget, lambda draft: len(shown(draft)))
        assert len(shown(fitted)) == max(budget, 2) + 1
        gone += [file for file in shown(document) if file not in shown(fitted) + gone]
    assert gone[:3] == ["limits.csv", "hosts.csv", "checks.csv"]
    assert gone[3:] == ["a3.csv", "a3.svg", "a1.csv", "b2.csv", "a2.csv", "b1.csv", "a1.svg"]
    assert shown(fitted) == ["kept.csv", "printed.csv", "own.csv"]


def test_a_sweep_that_the_html_folds_outlasts_diagnostics_and_second_views(tmp_path):
    notebooks = {
        "08-depth.ipynb": [figure("random"), figure("sequential", is_extra=True)],
        "11-time.ipynb": [figure("second view", rank=2), table("ranges", rank=3)],
        "09-validity.ipynb": [table("checks")],
    }
    page, _ = bind(tmp_path, notebooks)
    assert re.findall(r'"folded">\s*<summary>.*?(\w+)</summary>', page) == ["sequential", "ranges"]
    document = read_document(tmp_path, ABOUT, sorted(notebooks))
    for budget, files in [(6, {"ranges.csv", "checks.csv"}), (7, {"ranges.csv"})]:
        fitted = length.fitted(document, budget, lambda draft: len(shown(draft)))
        assert set(shown(document)) - set(shown(fitted)) == files
    fitted = length.fitted(document, 2, lambda draft: len(shown(draft)))
    assert shown(fitted) == ["random.svg", "sequential.svg"]


def test_the_pdf_counts_what_it_leaves_out_and_the_html_has_it_all(tmp_path):
    many = [table(f"Rates{number}", rows=250 if number == 0 else 12) for number in range(20)]
    notebooks = {
        "02-depth.ipynb": [*many, "## Aside\n\nOn the last table.", table("Last", rank=3)],
        "03-more.ipynb": [table("Undrawn", grid=None, left_out=7)],
    }
    page, pages = bind(tmp_path, notebooks)
    text = " ".join(pages)
    kept = len(re.findall(r"Table 1\.\d+\.", text))
    assert len(pages) == length.page_budget(ABOUT) == 4 and 1 < kept < 20
    assert f"Only in report.html: {21 - kept} tables." in text
    assert "24 of 250 rows. report.html and Rates0.csv have them all." in text
    assert "Aside" not in text and "Aside" in page
    assert page.count("<table>") == 21 and page.count("<tr><td") == 250 + 19 * 12 + 3
    assert re.findall(r'"folded">\s*<summary>.*?(\w+)</summary>', page) == ["Last"]
    assert all("7 more figures or tables were not drawn" in said for said in (text, page))
    assert len(read_rows(tmp_path / "index.csv")) == 22

    text = " ".join(bind(tmp_path, notebooks, full=True)[1])
    assert len(re.findall(r"Table 1\.\d+\.", text)) == 21
    assert "249" in text and "On the last table." in text


def test_a_users_own_table_stops_only_at_the_most_rows(tmp_path):
    names = write(tmp_path, {"20-own.ipynb": [table("Mine", rows=250)]})
    assembly.assemble(tmp_path, ABOUT, names, user_notebooks=names)
    assert "200 of 250 rows." in " ".join(pdf_pages(tmp_path / "report.pdf"))


@pytest.mark.parametrize(("origin", "most"), [("imported", 16), ("emulated", 30)])
def test_no_size_of_dataset_has_a_larger_budget(origin, most):
    huge = replace(ABOUT, origin=origin, points=10**5, experiments=500, has_baseline=True)
    assert length.page_budget(huge) == most
