"""`nvmelab compare`: did it get better or worse?"""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nvmelab.cli.comment import print_comment
from nvmelab.cli.options import Describe, Names
from nvmelab.cli.output import Format, print_rows, printable
from nvmelab.model.errors import Exit, InputError
from nvmelab.model.words import cut_short, label_and_unit, quantity

if TYPE_CHECKING:
    import pandas as pd

    from nvmelab.analysis.comparison.matched import Comparison
    from nvmelab.present.items import Grid

_UNMATCHED_SHOWN = 20
_COUNTS = {"n_base": "n base", "n_new": "n new", "paired_rounds": "Paired rounds"}
_HEADINGS = {"metric": "Result", "ratio": "New ÷ base", **_COUNTS}


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


def compare(
    base: Annotated[str, typer.Argument(help="A dataset, or campaigns between commas.")],
    new: Annotated[str | None, typer.Argument(help="The same. Left out with --factor.")] = None,
    factor: Annotated[
        tuple[str, str, str] | None,
        _option("--factor", "NAME BASE NEW", "Compare two values of a factor within one dataset."),
    ] = None,
    metrics: Annotated[
        list[str] | None, _option("--metric", "COLUMN", "A result. By default each point's own.")
    ] = None,
    fail_over_pct: Annotated[
        float | None,
        _option("--fail-over", "PERCENT", "Exit 1 if a point is worse by more; 3 if unsure."),
    ] = None,
    conditions: Annotated[
        list[str] | None, _option("--where", "FACTOR=VALUE,...", "Keep only such points.")
    ] = None,
    ignore: Annotated[
        list[str] | None, _option("--ignore", "FACTOR", "A factor or fio option that may differ.")
    ] = None,
    form: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    names: Names = None,
    describe: Describe = None,
) -> None:
    """Compare two datasets point by point, and gate a change on the outcome."""
    if (new is None) == (factor is None):
        raise InputError("Give two datasets, or one with --factor NAME BASE NEW.")
    from nvmelab.comparing import comparison

    for condition in (each for each in conditions or () if "=" not in each):
        raise InputError(f"'{condition}' is not of the form FACTOR=VALUE.")
    result = comparison(
        base,
        new,
        names=names,
        describe=describe,
        factor=factor,
        where=conditions,
        ignore=ignore or (),
        metrics=metrics or (),
        fail_over_pct=fail_over_pct,
    )

    if form == Format.MD:
        sides = [f"{factor[0]}={value}" for value in factor[1:]] if factor else [base, str(new)]
        grid = _comment_grid(result.judged, *sides) if len(result.rows) else None
        remarks = [*_doubts(result), *_differences(result), *_unmatched(result)]
        print_comment(result.summary, grid, [*result.needs, result.caveat, *remarks])
    else:
        _print_rows_and_remarks(result, form)
    if result.gate == "fail":
        raise typer.Exit(Exit.FAILED)
    if result.gate == "undecided" or result.rows.empty:
        raise typer.Exit(Exit.UNDECIDED)


def _print_rows_and_remarks(result: Comparison, form: Format) -> None:
    if form in (Format.CSV, Format.JSON):
        print_rows(result.rows, form)
    elif len(result.rows):
        print_rows(_readable(result.judged), form)
    sys.stdout.flush()
    remarks = [*_unmatched(result), *_differences(result), *_doubts(result)]
    for line in filter(None, [*remarks, result.caveat, *result.needs, result.summary]):
        print(printable(line), file=sys.stderr)


def _comment_grid(rows: pd.DataFrame, base: str, new: str) -> Grid:
    """The table of the text, with units, and with the worst rows first."""
    from nvmelab.present.items import Grid

    rows = _worst_first(rows)
    shown = _readable(rows).assign(
        metric=[label_and_unit(metric)[0] for metric in rows["metric"]],
        base=_quantities(rows, "base"),
        new=_quantities(rows, "new"),
    )
    for name in _COUNTS:
        if name in shown:
            shown[name] = shown[name].map("{:.0f}".format, na_action="ignore")
    return Grid(
        headings=[_HEADINGS.get(name, name.capitalize()) for name in shown.columns],
        numeric=[name in ("base", "new", "ratio", *_COUNTS) for name in shown.columns],
        rows=shown.astype(object).fillna("").to_numpy().tolist(),
        note=f"Base is {base}, and new is {new}. ~ means that no difference was shown, "
        "and ? that there is no verdict.",
    )


def _worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Those that fail the gate, are worse or hold the gate. Among equals, the largest change."""
    from nvmelab.analysis.verdicts import WORSE

    ratio = rows["ratio"].astype(float)
    ranks = rows[[]].assign(
        fails=rows["gate"] == "fail",
        is_worse=rows["verdict"] == WORSE,
        holds=rows["gate"] == "undecided",
        change=ratio.where(ratio >= 1, 1 / ratio),
    )
    return rows.loc[ranks.sort_values(list(ranks.columns), ascending=False).index]


def _quantities(rows: pd.DataFrame, side: str) -> list[str]:
    """As `_values`, rounded and with units."""
    texts = []
    for metric, value, *ends in rows[["metric", side, f"{side}_min", f"{side}_max"]].to_numpy():
        numbers = ends if math.isnan(value) else [value]
        texts.append(" to ".join(quantity(metric, n) for n in numbers if not math.isnan(n)))
    return texts


def _readable(rows: pd.DataFrame) -> pd.DataFrame:
    ends = zip(rows["ratio_low"], rows["ratio_high"], rows["ratio_interval"], strict=True)
    shown = rows.assign(
        point=rows["where"].mask(rows["doubted_by"].notna(), rows["where"] + " †"),
        base=_values(rows, "base"),
        new=_values(rows, "new"),
        ratio=rows["ratio"].map("{:.3f}".format, na_action="ignore"),
        interval=[f"{lo:.3f} to {_bound(hi)} {kind}" if lo >= 0 else "" for lo, hi, kind in ends],
        verdict=rows["verdict"].fillna("?"),
    )
    names = ["point", "metric", "base", "new", "ratio", "interval", "n_base", "n_new", "verdict"]
    names.insert(-1, "paired_rounds")
    unused = [name for name in ("paired_rounds", "gate") if rows[name].isna().all()]
    return shown[[*names, "gate"]].drop(columns=unused)


def _values(rows: pd.DataFrame, side: str) -> list[Any]:
    """Percentiles without histograms cannot be pooled, so the range of their runs stands in."""
    return [
        f"{low:.6g} to {high:.6g}" if math.isnan(value) and not math.isnan(low) else value
        for value, low, high in rows[[side, f"{side}_min", f"{side}_max"]].to_numpy(float)
    ]


def _unmatched(result: Comparison) -> list[str]:
    lines = []
    for side, rows in result.unmatched.groupby("side"):
        listed = cut_short(list(rows["where"]), _UNMATCHED_SHOWN)
        lines += [f"Only on the {side} side ({len(rows)}):", *(f"  {name}" for name in listed)]
    return lines


def _differences(result: Comparison) -> list[str]:
    stated = result.differences.fillna("not stated")
    lines = [f"  {what}: {old} -> {new}" for what, old, new in stated.itertuples(index=False)]
    return ["Differences, from base to new:", *lines] if lines else []


def _doubts(result: Comparison) -> list[str]:
    doubts = result.rows["doubted_by"].dropna()
    checks = ", ".join(sorted({check for each in doubts for check in each.split(";")}))
    return [f"† rests on a point that `nvmelab check` doubts: {checks}."] if checks else []


def _bound(ratio: float) -> str:
    """With two rounds it can have dozens of digits."""
    return f"{ratio:.3f}" if ratio < 1e4 else f"{ratio:.1e}"
