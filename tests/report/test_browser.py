"""The HTML in a real browser: Debian's chromium, through its chromedriver."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from nvmelab.report.inputs import shipped_datasets
from tests.report.support import read_rows, require

WIDTHS = (390, 1920)
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# Whatever is wider than its place, each number that is broken over two lines, and each † that
# begins a line. A table may scroll sideways on a phone, and on a desktop it is still a table.
CLIPPED = """
document.querySelectorAll("details").forEach((fold) => (fold.open = true));
const all = (selector) => [...document.querySelectorAll(selector)];
const isPhone = innerWidth < 640;
const places = all(`html, td, nav, .picture, ${isPhone ? ".sentences" : ".table"}`);
const wide = places.filter((one) => one.scrollWidth > one.clientWidth + 1);
const lines = (node) => {
  const range = document.createRange();
  range.selectNode(node);
  return [...range.getClientRects()];
};
const broken = all("td.number").filter((cell) => /^[\\d,.]+ ?$/.test(cell.firstChild?.data)
  && new Set(lines(cell.firstChild).map((line) => line.top)).size > 1);
const wrapped = all(".mark").filter((mark) => mark.previousSibling
  && lines(mark.previousSibling).at(-1)?.bottom <= mark.getBoundingClientRect().top + 2);
const cards = all("td").filter((td) => !isPhone && getComputedStyle(td).display != "table-cell");
const faults = [...wide, ...broken, ...wrapped, ...cards];
return faults.map((one) => [one.closest("[id]")?.id, one.innerText.slice(0, 40)]);
"""
IN_VIEW = """
const box = arguments[0].getBoundingClientRect();
return arguments[0].contains(document.elementFromPoint(box.left + 3, box.top + 5));
"""
COLUMN = """
const table = document.querySelector("#points table");
const [headings, ...rows] = [...table.rows].map((row) => [...row.cells].map((c) => c.textContent));
return rows.map((row) => row[headings.indexOf(arguments[0])]);
"""


@pytest.fixture(scope="module")
def browser():
    require("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def visit(browser, page, width, *, script=True):
    screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not script})
    browser.get(page.as_uri())
    assert browser.execute_script("return innerWidth") == width


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("page", ["index.html", *(f"{d}/report.html" for d in shipped_datasets())])
def test_nothing_is_clipped(browser, shipped, page, width):
    visit(browser, shipped / page, width)
    assert browser.execute_script(CLIPPED) == []
    assert browser.get_log("browser") == []


@pytest.mark.parametrize(
    ("selector", "style"), [(".table", "overflow: visible"), (".mark", "display: block")]
)
def test_a_clipped_table_or_a_wrapped_mark_would_be_seen(browser, shipped, selector, style):
    visit(browser, shipped / "intel-23.01/report.html", 390)
    script = "document.querySelectorAll(arguments[0]).forEach((one) => (one.style = arguments[1]))"
    browser.execute_script(script, selector, style)
    assert browser.execute_script(CLIPPED)


@pytest.mark.parametrize("width", WIDTHS)
def test_the_contents_are_in_reach_anywhere_and_without_script(browser, shipped, width):
    visit(browser, shipped / "intel-23.01/report.html", width, script=False)
    assert not browser.find_elements(By.CSS_SELECTOR, ".controls")
    assert browser.execute_script(CLIPPED) == []
    browser.execute_script("scrollTo(0, document.body.scrollHeight / 2)")
    for link in ("report.pdf", "../index.html"):
        assert browser.execute_script(IN_VIEW, find(browser, f'a[href="{link}"]'))
    if width == min(WIDTHS):
        find(browser, 'a[href="#contents"]').click()
    browser.find_element(By.XPATH, '//nav/p[starts-with(., "Table")]/a[.="6"]').click()
    caption = find(browser, ":target figcaption")
    assert "Table 6 in the original" in caption.text
    assert browser.execute_script(IN_VIEW, caption)


def test_the_table_of_all_points_sorts_and_filters(browser, shipped):
    visit(browser, shipped / "intel-23.01/report.html", 1920)
    points = read_rows(shipped / "intel-23.01/points.csv")

    def iops():
        cells = browser.execute_script(COLUMN, "IOPS")
        return [float(text.replace(",", "")) for text in cells if text != "–"]

    def expected(rows):
        return sorted((float(row["iops"]) for row in rows if row["iops"]), reverse=True)

    heading = browser.find_element(By.XPATH, '//*[@id="points"]//button[.="IOPS"]')
    heading.click()
    assert iops() == expected(points)[::-1]
    heading.click()
    assert iops() == expected(points)
    Select(find(browser, 'select[aria-label="System"]')).select_by_visible_text("kernel pair")
    find(browser, "#points input").send_keys("Connections random write")
    wanted = {"target": "kernel", "experiment": "connections", "pattern": "randwrite"}
    chosen = [row for row in points if wanted.items() <= row.items()]
    assert chosen and iops() == expected(chosen)
    assert find(browser, "#points output").text.startswith(f"{len(chosen)} of {len(points)} points")


@pytest.mark.parametrize("width", WIDTHS)
def test_the_marked_points_can_be_chosen_and_each_leads_to_its_reason(browser, shipped, width):
    visit(browser, shipped / "intel-23.01/report.html", width)
    doubted = [row for row in read_rows(shipped / "intel-23.01/points.csv") if row["doubt"]]
    reasons = {row["point"]: row for row in read_rows(shipped / "intel-23.01/doubts.csv")}
    Select(find(browser, 'select[aria-label="Doubts"]')).select_by_visible_text("Marked †")
    marks = browser.find_elements(By.CSS_SELECTOR, "#points .mark")
    assert len(marks) == len(browser.execute_script(COLUMN, "IOPS")) == len(doubted) > 1
    for place in (0, -1):
        browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", marks[place])
        marks[place].click()
        about, _, message, _ = browser.find_elements(By.CSS_SELECTOR, "tr:target td")
        reason = reasons[doubted[place]["point"]]
        assert (about.text, message.text) == (reason["about"], reason["message"])
        assert browser.execute_script(IN_VIEW, message)


def test_a_marker_gives_its_values_and_a_mark_its_reason(browser, shipped):
    visit(browser, shipped / "intel-23.01/report.html", 1920)
    figure = browser.find_element(By.XPATH, '//figure[.//span[starts-with(., "Figure 2 ")]]')
    browser.execute_script("arguments[0].scrollIntoView()", figure)
    marker = figure.find_element(By.CSS_SELECTOR, "use[aria-label]")
    webdriver.ActionChains(browser).move_to_element(marker).perform()
    assert find(browser, ".tip").text.endswith("1.6M IOPS")
    table = '//figure[.//span[starts-with(., "Table 24 ")]]'
    browser.find_element(By.XPATH, f'{table}//a[@class="mark"]').click()
    assert "littles-law" in find(browser, "tr:target").text
    assert browser.execute_script(IN_VIEW, find(browser, "tr:target"))
