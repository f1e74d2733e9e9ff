// All content comes from the JSON input as strings, which typst prints as they are.
#let report = json(bytes(sys.inputs.report))
#let about = report.about
#let (ink, muted, accent) = (rgb("#1f2933"), rgb("#616e7c"), rgb("#0a5a96"))
#let sans = "DejaVu Sans"

#set document(title: about.title, date: none)
#set text(font: ("Libertinus Serif", sans), size: 10.5pt, fill: ink, lang: "en", ligatures: false)
#set page(paper: "a4", margin: (x: 20mm, top: 20mm, bottom: 22mm), footer: context {
  set text(font: sans, size: 7pt, fill: muted)
  grid(columns: (1fr, auto), gutter: 2em, about.name + " · " + about.origin + " data",
    counter(page).display("1 / 1", both: true))
})
#show heading: set text(font: sans)
#show heading.where(level: 1): set text(size: 13pt)
#show heading.where(level: 1): set block(above: 2em, below: 1em)
#show heading.where(level: 2): set text(size: 9pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.9em)
// The serif's tilde looks like the dash of an unknown value.
#show "~": set text(font: sans)
// A name or message too long for a line may break anywhere.
#show regex("[^\\s/\u{200b}]{45,}"): word => word.text.clusters().join("\u{200b}")
#set list(spacing: 0.75em)

#let minor(body) = heading(level: 2, outlined: false, bookmarked: false, body)
#let small(body) = text(size: 8pt, fill: muted, body)
#let anchor(number) = label(lower(number).replace(" ", "-"))

#let prose(item) = {
  let styles = (strong: strong, em: emph, code: raw)
  let body = item.spans.map(span => styles.at(span.style, default: text)(span.text)).join()
  if item.form == "heading" { minor(body) } else if item.form == "bullet" { list(body) } else { par(body) }
}

#let title-of(exhibit) = text(size: 9.5pt, {
  [#strong(exhibit.number + ".")#anchor(exhibit.number) #exhibit.title]
  if exhibit.labels.len() > 0 {
    text(fill: accent, " (" + exhibit.labels.join(", ") + " in the original)")
  }
})

#let cell(value, numeric, stacked) = {
  let at = if numeric { value.position(" [") }
  if at == none { return value }
  value.slice(0, at) + (if stacked { linebreak() } else { " " }) + text(fill: muted, value.slice(at + 1))
}

// Only a long table may run over two pages.
#let together(body) = context block(above: 1.5em, below: 1.5em,
  breakable: measure(body, width: 170mm).height > 105mm, body)

#let table-of(exhibit) = {
  let data = exhibit.grid
  block(sticky: true, below: 0.7em, title-of(exhibit))
  set text(size: data.size_pt * 1pt, number-width: "tabular")
  set par(leading: 0.45em)
  set table.cell(breakable: false)
  block(below: 0.7em, table(
    columns: data.widths.map(width => width * 1fr),
    align: (x, y) => (if data.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (y: 0.42em) + if data.numeric.at(x) { (left: 0.3em, right: 0.7em) } else { (left: 0.7em, right: 0.3em) },
    stroke: (x, y) => if y == 0 { (top: 0.8pt + ink, bottom: 0.5pt + ink) },
    fill: (x, y) => if y > 0 and calc.even(y) { rgb("#f4f7fa") },
    table.header(..data.headings.map(strong)),
    ..data.rows.map(row => row.zip(data.numeric).map(pair => cell(..pair, data.stacked))).flatten(),
    table.hline(stroke: 0.8pt + ink),
  ))
  small((exhibit.caption + " " + exhibit.footer).trim())
}

#let figure-of(exhibit) = block(above: 1.5em, below: 1.5em, breakable: false, layout(room => {
  let picture = image.with(bytes(exhibit.svg), format: "svg", alt: exhibit.title)
  // A figure of many panels shrinks to fit a page.
  let tall = measure(picture(width: room.width)).height > 215mm
  title-of(exhibit)
  block(above: 0.6em, below: 0.6em, if tall { picture(height: 215mm) } else { picture(width: room.width) })
  if exhibit.caption != "" { small(exhibit.caption) }
}))

// A long name without spaces may break anywhere.
#let title = about.title.replace(regex("\\S{30,}"), word => word.text.clusters().join("\u{200b}"))
#text(font: sans, size: 8pt, fill: muted, tracking: 0.6pt, upper("nvmelab report · " + about.origin + " data"))
#block(above: 0.9em, below: 1em, text(font: sans, size: 17pt, weight: "bold", title))
#text(fill: muted, about.provenance + " " + report.extent + ".")
#line(length: 100%, stroke: 1.2pt + accent)

= Headline findings
#context for box in query(<caveats>) {
  let at = box.location().page()
  if at > 1 { link(box.location(), emph[Read these with the caveats on page #at.]) }
}
#for section in report.sections.filter(section => section.headlines.len() > 0) {
  minor(text(fill: accent, section.title))
  list(..section.headlines)
}
#if report.sections.all(section => section.headlines.len() == 0) [
  The data answers none of the report's questions. The sections below give what it holds.
]
#if about.caveats.len() > 0 {
  block(width: 100%, above: 1.5em, inset: 10pt, fill: rgb("#fdf6e7"), stroke: (left: 3pt + rgb("#e69f00")), {
    [#minor[Caveats]<caveats>]
    text(size: 9.5pt, list(..about.caveats))
  })
}

#block(breakable: false, above: 2em, [#outline(title: [Contents], depth: 1)#metadata(none)<contents>])
// The findings keep their page to themselves, and contents that ran over do not.
#context if counter(page).at(<contents>).first() == 1 { pagebreak(weak: true) }

#for section in report.sections {
  heading(level: 1, str(section.number) + "\u{2002}" + section.title)
  for (place, item) in section.blocks.enumerate() {
    if item.kind == "prose" and place == 0 {
      // A section's question stays with its first answer.
      block(sticky: true, prose(item))
    } else if item.kind == "prose" {
      prose(item)
    } else if item.grid == none {
      figure-of(item)
    } else if item.grid.sideways {
      page(flipped: true, table-of(item))
    } else {
      together(table-of(item))
    }
  }
}

= Sources
#about.provenance #about.citation

Made by nvmelab #report.version. Each section is one notebook, executed by papermill:
#report.sections.map(section => section.notebook).join(", "). The executed notebooks, each table as CSV and each
figure as SVG and PNG are in the report's folder.

#if report.skipped.len() > 0 {
  minor[Questions that do not apply]
  list(..report.skipped.map(section => strong(section.title + ". ") + section.skipped))
}
#if report.printed.len() > 0 {
  minor[Where the original's tables and figures are]
  let entries = report.printed.map(((name, number)) => link(anchor(number), name + " → " + number))
  let columns = entries.chunks(calc.ceil(entries.len() / 3)).map(chunk => chunk.join(linebreak()))
  together(text(size: 9.5pt, grid(columns: (1fr, 1fr, 1fr), ..columns)))
}
