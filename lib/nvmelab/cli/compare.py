"""`nvmelab compare`: did it get better or worse?"""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nvmelab.cli.options import Describe, Names
from nvmelab.cli.output import Format, print_rows, printable
from nvmelab.model.errors import Exit, InputError
from nvmelab.model.words import cut_short

if TYPE_CHECKING:
    import pandas as pd

    from nvmelab.analysis.comparison.matched import Comparison

_UNMATCHED_SHOWN = 20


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

    if form in (Format.CSV, Format.JSON):
        print_rows(result.rows, form)
    elif len(result.rows):
        print_rows(_readable(result.judged), form)
    sys.stdout.flush()
    for line in filter(None, [*_remarks(result), result.caveat, *result.needs, result.summary]):
        print(printable(line), file=sys.stderr)
    if result.gate == "fail":
        raise typer.Exit(Exit.FAILED)
    if result.gate == "undecided" or result.rows.empty:
        raise typer.Exit(Exit.UNDECIDED)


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


def _remarks(result: Comparison) -> list[str]:
    lines = []
    for side, rows in result.unmatched.groupby("side"):
        listed = cut_short(list(rows["where"]), _UNMATCHED_SHOWN)
        lines += [f"Only on the {side} side ({len(rows)}):", *(f"  {name}" for name in listed)]
    if len(result.differences):
        lines.append("Differences, from base to new:")
        stated = result.differences.fillna("not stated")
        lines += [f"  {what}: {old} -> {new}" for what, old, new in stated.itertuples(index=False)]
    doubts = result.rows["doubted_by"].dropna()
    if checks := sorted({check for each in doubts for check in each.split(";")}):
        lines.append(f"† rests on a point that `nvmelab check` doubts: {', '.join(checks)}.")
    return lines


def _bound(ratio: float) -> str:
    """With two rounds it can have dozens of digits."""
    return f"{ratio:.3f}" if ratio < 1e4 else f"{ratio:.1e}"
