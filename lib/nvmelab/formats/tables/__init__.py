"""Tables that people keep: CSV, Markdown and xlsx.

A file passes through four steps:

1. `csv_file`, `markdown` and `workbook` turn it into lines of cells.
2. `layout` finds the tables among the lines, by their `headers`. A `wide` or a `turned` table
   becomes one plain table for each case, so that no later step knows of those shapes.
3. `results` settles what the columns mean: their `roles`, the factors in `captions` and `blanks`,
   what was `measured`, the mark of `decimals`, and the units that `counting` shows.
4. `rows` turns the cells into values, and `remarks` tells the user how they were read.
"""
