"""One grid in each format."""

from nvmelab.present import printing
from nvmelab.present.items import Grid

GRID = Grid(["Stack", "p99 (µs)"], [False, True], [["SPDK", "4.8"], ["kernel", "12.3"]], "A note.")
MARKUP = Grid(["a_b"], [False], [["[1] 5% & $x^2$ \\input{y} --z <b>|\n~#"]])


def test_text_and_markdown_put_numbers_to_the_right():
    assert printing.as_text(GRID).splitlines() == [
        "Stack   p99 (µs)",
        "SPDK         4.8",
        "kernel      12.3",
    ]
    assert printing.as_markdown(GRID).splitlines()[1:3] == [
        "| ------ | -------: |",
        "| SPDK   |      4.8 |",
    ]


def test_latex_is_a_booktabs_table():
    assert [" ".join(line.split()) for line in printing.as_latex(GRID).splitlines()] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Stack & p99 (\textmu{}s) \\",
        r"\midrule",
        r"SPDK & 4.8 \\",
        r"kernel & 12.3 \\",
        r"\bottomrule",
        r"\end{tabular}",
        "% A note.",
    ]


def test_a_cell_is_never_markup():
    assert printing.as_latex(MARKUP).splitlines()[4] == (
        r"{[}1{]} 5\% \& \$x\textasciicircum{}2\$ \textbackslash{}input\{y\} -{}-z "
        r"\textless{}b\textgreater{}\textbar{} \textasciitilde{}\# \\"
    )
    assert "&lt;b&gt;" in printing.as_html(MARKUP)
    assert len(printing.as_text(MARKUP).splitlines()) == 2
