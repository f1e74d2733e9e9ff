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
