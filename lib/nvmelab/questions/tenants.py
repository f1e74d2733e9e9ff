"""What its neighbours do to a tenant's latency."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from nvmelab.analysis import naming
from nvmelab.analysis.best import best_row
from nvmelab.analysis.conditions import sound
from nvmelab.analysis.pairing import pair
from nvmelab.analysis.points import AnyRow, Estimate, Point, points_in
from nvmelab.analysis.selection import complete, has_tenants, is_tenant, like, set_apart
from nvmelab.analysis.weighing import CLEAR_TAIL, stands_out, weigh
from nvmelab.checks.doubts import with_doubts
from nvmelab.model.columns import ALONE, STANDARD
from nvmelab.model.dataset import Dataset
from nvmelab.model.factors import EXPERIMENT, factors_of, values, varying
from nvmelab.model.words import clipped, quantity
from nvmelab.questions.question import Finding, Question, Study, ids_of
from nvmelab.questions.sentences import MAX_WORDS, Speaker, fitted, times

# The first that both points know is compared. Under a set rate only the first one shows stalls.
_LATENCIES = {"scheduled_p99_us": "scheduled p99", "p99_us": "p99", "lat_mean_us": "mean latency"}
_FEW_IOS = 1000  # Ten then lie beyond the p99.
_ADDED = ("latency", "base_point", "alone_us", "beside_us", "ratio", "verdict")


class Tenants(Question):
    order = 10
    notebook = "13-tenants"

    def owns(self, points: pd.DataFrame) -> "pd.Series[bool]":
        return has_tenants(points)

    def findings(self, study: Study) -> Iterator[Finding]:
        """The worst that befalls any tenant, and the stack on which that is mildest."""
        tenants = study.evidence("tenants", tenants_of)
        tenants = study.all_points if tenants is None else tenants
        if len(tenants := sound(tenants[is_tenant(tenants)])):
            tenants = complete(set_apart(tenants, ()))
            rows, say = interference(tenants), Speaker(tenants)
            if len(compared := rows[rows["ratio"] > 0]):
                yield from _worst_and_mildest(compared, say)
            elif len(rows):
                yield _never_alone(rows, say)


def tenants_of(data: Dataset, points: pd.DataFrame) -> pd.DataFrame:
    """The rows of the tenants whose files these points were read from, and of those alone."""
    rows = points
    if data.split_tenants:
        split = data.split_tenants()
        files = set(_files(data.runs[data.runs["point"].isin(points["point"])]))
        rows = with_doubts(split)
        chosen = rows["point"].isin(split.runs.loc[_files(split.runs).isin(files), "point"])
        rows = rows[chosen | (values(rows, "neighbours") == ALONE)]
    rows = rows[is_tenant(rows)]
    return rows.sort_values("neighbours", key=_by_number, kind="stable") if len(rows) else rows


def interference(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each tenant that had neighbours: its latency `beside_us` them, and `alone_us`.

    `frame` has a row for each tenant, as `load(..., per_tenant=True)` gives. `latency` names the
    result that is compared, and `base_point` the tenant's point alone. Without such a point there
    is no `ratio`. The verdicts hold together at 95%.

    >>> both = {"tenant": "victim", "neighbours": ["none", "bully"], "p99_us": [100, 450]}
    >>> interference(pd.DataFrame(both))[["neighbours", "ratio"]].to_numpy().tolist()
    [['bully', 4.5]]
    """
    frame = set_apart(frame, _ADDED)
    rows = frame[is_tenant(frame)]
    points = points_in(rows)
    alone = [point for point in points if point["neighbours"] == ALONE]
    beside = [point for point in points if point["neighbours"] != ALONE]
    names = (*EXPERIMENT, *factors_of(rows))
    pairs = pair(alone, beside, free=[n for n in names if _tells_alone(n, alone, beside)])
    # A tenant that could be set against two of its runs alone is set against neither.
    bases = Counter(each.new.place for each in pairs)
    pairs = [each for each in pairs if bases[each.new.place] == 1 and _latency(*each)]
    weights = weigh((each, _latency(*each)) for each in pairs)
    compared = {each.new.place: (each, row) for each, row in zip(pairs, weights, strict=True)}
    met = []
    for point in beside:
        matched, weight = compared.get(point.place, (None, {}))
        if latency := _latency(*matched or [point]):
            row = point | {"latency": latency} | Estimate.of(point, latency).named("beside_us")
            if matched:
                row |= Estimate.of(weight, "base").named("alone_us")
                row |= Estimate.of(weight, "ratio").named("ratio") | {"verdict": weight["verdict"]}
                row["base_point"] = matched.base.get("point")
            met.append(row)
    return like(frame, met, "experiment", "point", "tenant", "neighbours", *_ADDED)


def _tells_alone(name: str, alone: Sequence[Point], beside: Sequence[Point]) -> bool:
    """Whether it only says who had company, as a word in the names of imported files may."""
    if name == "neighbours":
        return True
    if (name in STANDARD and name != "experiment") or name == "tenant":
        return False
    imported = all(point.get("origin", "imported") == "imported" for point in beside)
    return imported and not {point[name] for point in alone} & {point[name] for point in beside}


def _latency(*points: Point) -> str:
    return next((n for n in _LATENCIES if all(pd.notna(point.get(n)) for point in points)), "")


def _by_number(neighbours: "pd.Series[str]") -> "pd.Series[str]":
    """None first, and depth 4 before depth 16."""
    padded = neighbours.str.replace(r"\d[\d,]*", lambda number: number[0].zfill(15), regex=True)
    return padded.mask(neighbours == ALONE, "")


def _files(runs: pd.DataFrame) -> "pd.Series[str]":
    return runs["source"].str.replace(r"#\d+\b.*", "", regex=True)


def _worst_and_mildest(rows: pd.DataFrame, say: Speaker) -> Iterator[Finding]:
    worst = best_row(rows, "ratio", worst=True)
    victim = rows[rows["tenant"] == worst["tenant"]]
    around = list(dict.fromkeys([*victim["base_point"], *victim["point"]]))
    same_load = victim[victim["neighbours"] == worst["neighbours"]]
    factors = [*say.stacks, *varying(same_load, naming.apart(same_load))]
    factors = [name for name in dict.fromkeys(factors) if name != "experiment"]
    text = f"{_whose(worst)} {_change(worst)}{say.case(worst, factors)}{_doubt(worst)}"
    figure = around, ["neighbours"], [worst["latency"]]
    yield Finding(_beside(worst, text), worst["ratio"], ids_of(worst), *figure)
    mildest = best_row(same_load, "beside_us")
    if (stack := say.case(mildest, factors)) != say.case(worst, factors):
        text = f"beside that load {_whose(mildest)} is lowest with {stack.strip(' ()')}: "
        sentence = fitted(f"{text}it {_change(mildest)}{_doubt(mildest)}")
        yield Finding(sentence, mildest["ratio"], ids_of(mildest), y=[mildest["latency"]])


def _never_alone(rows: pd.DataFrame, say: Speaker) -> Finding:
    """The tenant that moves the least data is taken to be the one that suffers."""
    row = best_row(rows, "bw_mibps", worst=True)
    text = f"{_whose(row)} is {quantity('p99_us', row['beside_us'])}{say.case(row, say.stacks)}"
    sentence = _beside(row, f"{text}; no run shows it alone")
    return Finding(sentence, row["beside_us"], ids_of(row), y=[row["latency"]])


def _beside(row: AnyRow, text: str) -> str:
    """The neighbours are described where that leaves room. The tables always describe them."""
    fits = len(f"{row['neighbours']} {text}".split()) < MAX_WORDS
    return fitted(f"beside {row['neighbours'] if fits else 'its neighbours'}, {text}")


def _whose(row: AnyRow) -> str:
    return f"{clipped(row['tenant'])}'s {_LATENCIES[row['latency']]}"


def _change(row: AnyRow) -> str:
    alone, beside = (quantity("p99_us", row[name]) for name in ("alone_us", "beside_us"))
    if row["ratio"] > CLEAR_TAIL or (row["ratio"] > 1 and stands_out(row, row["latency"])):
        return f"rises {times(row['ratio'])} times, from {alone} alone to {beside}"
    return f"is {beside}, against {alone} alone"


def _doubt(row: AnyRow) -> str:
    if not stands_out(row, row["latency"]):
        is_large = row["ratio"] > CLEAR_TAIL
        return "; more repeats must confirm it" if is_large else "; that may be noise"
    if row["latency"] != "lat_mean_us" and row["total_ios"] < _FEW_IOS:
        return f"; only {row['total_ios']:.0f} I/Os were timed"
    return ""
