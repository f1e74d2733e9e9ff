// Sorts and filters the table of all points, shows a figure's values, and follows links into folds.
"use strict";

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function sortAndFilter(section) {
  const MOST_CHOICES = 40;
  const body = section.querySelector("tbody");
  const headings = [...section.querySelectorAll("th")];
  const plain = (cell) => cell.textContent.replace("†", "").replaceAll("\u00a0", " ").trim();
  const rows = [...body.rows].map((element) => ({ element, cells: [...element.cells].map(plain) }));
  const collator = new Intl.Collator("en", { numeric: true });
  const isNumeric = (column) => headings[column].classList.contains("number");
  const number = (text) => parseFloat(text.replaceAll(",", "").replace("∞", "Infinity"));
  const isUnknown = (text) => text === "–" || text === "";

  // Unknown values come last in both directions.
  const order = (column, sign) => (a, b) =>
    isUnknown(a) - isUnknown(b) ||
    sign * ((isNumeric(column) && number(a) - number(b)) || collator.compare(a, b));

  const search = make("input", { type: "search", placeholder: "Filter by any words" });
  search.setAttribute("aria-label", search.placeholder);
  const count = make("output");
  const controls = make("div", { className: "controls" });
  const choices = [];

  headings.forEach((heading, column) => {
    const name = heading.textContent;
    // A cell may name several factors, between commas.
    const parts = (row) => row.cells[column].split(", ");
    const values = [...new Set(rows.flatMap(parts))].sort(order(column, 1));
    // A column whose values repeat is a factor, and gets a list.
    const known = rows.filter((row) => !isUnknown(row.cells[column]));
    if (values.length > 1 && values.length <= Math.min(MOST_CHOICES, known.length / 2)) {
      const list = make("select");
      list.setAttribute("aria-label", name);
      list.append(new Option(`${name}: all`), ...values.map((value) => new Option(value)));
      choices.push((row) => !list.selectedIndex || parts(row).includes(values[list.selectedIndex - 1]));
      controls.append(list);
    }
    heading.replaceChildren(make("button", { textContent: name }));
    heading.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const compare = order(column, sign);
      rows.sort((a, b) => compare(a.cells[column], b.cells[column]));
      show();
    };
  });

  // A doubted point's mark names its checks.
  const checksOf = (row) => row.element.querySelector(".mark")?.title.replace("Doubted by ", "").split(", ") ?? [];
  const checks = [...new Set(rows.flatMap(checksOf))].sort();
  if (checks.length) {
    const tests = [
      ["Doubts: all", () => true],
      ["Marked †", (row) => checksOf(row).length > 0],
      ["Not marked", (row) => checksOf(row).length === 0],
      ...checks.map((check) => [`† ${check}`, (row) => checksOf(row).includes(check)]),
    ];
    const list = make("select");
    list.setAttribute("aria-label", "Doubts");
    list.append(...tests.map(([text]) => new Option(text)));
    choices.push((row) => tests[list.selectedIndex][1](row));
    controls.append(list);
  }

  function show() {
    const words = search.value.toLowerCase().split(/\s+/);
    const kept = rows.filter((row) => {
      const text = row.cells.join(" ").toLowerCase();
      return words.every((word) => text.includes(word)) && choices.every((allows) => allows(row));
    });
    const shown = document.createDocumentFragment();
    body.replaceChildren();
    kept.forEach((row) => shown.append(row.element));
    body.append(shown);
    count.value = `${kept.length} of ${rows.length} points. A heading sorts them.`;
  }

  controls.prepend(search);
  controls.append(count);
  controls.oninput = controls.onchange = show;
  section.querySelector(".table").before(controls);
  show();
}

function showValues() {
  const tip = make("div", { className: "tip", hidden: true });
  document.body.append(tip);
  // Without its title, the browser does not show the same values again a second later.
  for (const title of document.querySelectorAll(".picture title")) {
    title.parentNode.setAttribute("aria-label", title.textContent);
    title.remove();
  }
  document.onpointerover = (event) => {
    const mark = event.target.closest(".picture [aria-label]");
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = mark.getAttribute("aria-label");
    tip.style.left = "0";
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    tip.style.left = `${Math.max(0, Math.min(event.pageX + 12, room))}px`;
    tip.style.top = `${event.pageY + 16}px`;
  };
}

// A link opens the fold that it leads into. A mark lights the reason of each of its points.
function followLinks() {
  document.onclick = (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link) return;
    const fold = document.getElementById(link.getAttribute("href").slice(1))?.closest(".folded");
    if (fold) fold.open = true;
    document.querySelectorAll(".reason").forEach((row) => row.classList.remove("reason"));
    for (const row of link.dataset.rows?.split(" ") ?? []) {
      document.getElementById(`reason-${row}`).classList.add("reason");
    }
  };
}

document.querySelectorAll("#points").forEach(sortAndFilter);
showValues();
followLinks();
