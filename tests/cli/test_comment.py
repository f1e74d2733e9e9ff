"""Markdown for a pull request, read back through a Markdown parser."""

import re

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from nvmelab.cli.comment import print_comment
from nvmelab.present.items import Grid

GITHUB_LIMIT = 65_536
LINKED_BY_GITHUB = re.compile(r"@\w|#\d|GH-\d|://|www\.|:\w+:")
USERS_TEXTS = [
    *("a|b", r"a\|b", "`code`", "<b>bold</b>", "</details>", "<!-- x", "&amp;", "*a* _b_ ~~c~~"),
    *("[a](b)", "$x$", "@octocat", "fixes #123", "GH-7", ":smile:", "https://a.example"),
    *("www.a.example", "# title", "- item", "1. item", "---", "> quote", "ends in \\"),
]


def rendered(markdown):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return BeautifulSoup(html, "html.parser")


def texts(page, tags):
    return [each.get_text().replace("\N{ZERO WIDTH SPACE}", "") for each in page.select(tags)]


@pytest.mark.parametrize("text", USERS_TEXTS)
def test_a_users_text_stays_text_wherever_it_stands(capsys, text):
    remarks = [text, f"  {text}", text, *[f"  {text}"] * 6]
    print_comment(text, Grid([text], [False], [[text]], note=text), remarks)
    page = rendered(capsys.readouterr().out)
    assert texts(page, "p, th, td, summary, li") == [text] * 13
    assert not page.select("a, b, code, em, s, h1, hr, ol, blockquote")
    assert not LINKED_BY_GITHUB.search(page.get_text())


def test_a_large_answer_keeps_its_first_rows_and_counts_the_rest(capsys):
    rows = [[f"point {number} {'µ' * 40}", "1.0"] for number in range(5000)]
    items = [f"  item {number} {'x' * 50}" for number in range(5000)]
    remarks = ["Many:", *items, "After the list.", *["y" * 100_000] * 100]
    print_comment("z" * 100_000, Grid(["point", "ratio"], [False, True], rows), remarks)
    comment = capsys.readouterr().out
    page = rendered(comment)
    shown = texts(page, "td:first-child")
    assert len(comment.encode()) < GITHUB_LIMIT
    assert len(shown) > 100 and shown == [name for name, _ in rows[: len(shown)]]
    assert len(page.select("details td:first-child")) == len(shown) - 20
    assert f"{5000 - len(shown):,} more rows would not fit" in comment
    assert f"{5000 - len(page.select('details li')):,} more lines would not fit" in comment
    assert "After the list." in texts(page, "p")


def test_compare_prints_its_whole_answer_as_a_comment_with_the_worst_row_first(cli, tmp_path):
    levels = {
        "base": {"same": 1000, "better": 1000, "@oak|#1": 250_000, "gone": 1000},
        "new": {"same": 1000, "better": 9000, "@oak|#1": 125_000},
    }
    for side, drives in levels.items():
        runs = (f"{name},{n},{iops + n}\n" for name, iops in drives.items() for n in (1, 2, 3))
        (tmp_path / f"{side}.csv").write_text("drive,repeat,iops\n" + "".join(runs))
    done = cli("compare", "base.csv", "new.csv", "--fail-over", 5, "--format", "md")
    assert (done.returncode, done.stderr) == (1, "")
    page = rendered(done.stdout)
    headline, note, needed, caveat, *_ = texts(page, "p")
    assert headline.endswith("The gate fails: 1 worse by more than 5%.")
    assert texts(page, "td:first-child") == ["drive=@oak|#1", "drive=better", "drive=same"]
    cells = texts(page, "tbody tr:first-child td")
    assert cells[1:5] == ["IOPS", "250k IOPS", "125k IOPS", "0.500"]
    assert cells[6:] == ["3", "3", "worse", "fail"]
    assert note.startswith("Base is base.csv, and new is new.csv.")
    assert "lacks 1 of the base's points" in needed and "drift" in caveat
    assert texts(page, "li") == ["drive=gone"]


def test_a_comparison_of_nothing_is_a_comment_that_says_why(cli):
    done = cli("compare", "intel-23.01", "optane-2018", "--format", "md")
    page = rendered(done.stdout)
    assert done.returncode == 3 and not page.select("table")
    assert texts(page, "p")[1].startswith("No points match")
    assert texts(page, "summary")[0] == "Only on the base side (99):"
