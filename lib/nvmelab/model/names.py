"""The one way to name a point: by the factors that tell it from the others among which it stands.

| Style | Example | Is for |
|---|---|---|
| label | SPDK pair, no digests | Legends and tables |
| prose | SPDK at both ends with no digests | Sentences |
| aside | SPDK at both ends, no digests | Brackets in a sentence |
| query | target=spdk initiator=spdk digest=none | The commands, as `--where` spells it |

`run` uses this, so it has no pandas.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from nvmelab.model.columns import FABRICS, FACTORS, column
from nvmelab.model.flushes import NO_FLUSH
from nvmelab.model.grid import Grid
from nvmelab.model.words import UserColumns, amount, as_text, value_text

Factors = Mapping[Any, Any]  # A point's, by name. None and NaN are unknown.
Style = Literal["label", "prose", "aside", "query"]

# What `full_names` reads of a point beside its factors.
NOT_FACTORS = ("point", "experiment", "label", "planned_queue_depth")
_STACK = ("target", "initiator")


class Among:
    """What naming needs to know of some points, found once for all of them.

    That is the factors `telling` them apart, and the declarations of their `user_columns`. Those
    that are `spelt_out` have values that could be taken for another factor's.
    """

    def __init__(
        self,
        telling: Iterable[str],
        user_columns: UserColumns = None,
        spelt_out: Collection[str] = (),
    ) -> None:
        self.telling, self.user_columns = list(dict.fromkeys(telling)), user_columns
        self.spelt_out = spelt_out

    def is_worded(self, factor: str) -> bool:
        """Whether a factor's values have words of ours, which can follow "with"."""
        each = column(factor, self.user_columns)
        return bool(each.phrase or each.noun)

    @classmethod
    def points(
        cls, points: Sequence[Factors], factors: Sequence[str], user_columns: UserColumns = None
    ) -> "Among":
        """Finds which of the `factors` tell these points apart."""
        cells = {
            factor: np.array([_as_planned(point, factor) for point in points], dtype=object)
            for factor in ("experiment", *factors)
        }
        return cls(Grid(cells, list(cells), user_columns or {}).telling(), user_columns)


def name(factors: Factors, among: Among, *, style: Style = "label") -> str:
    """A point's known values of the factors that tell it from the others. It may be empty.

    >>> points = [{"target": "spdk", "jobs": 4}, {"target": "kernel", "jobs": 4}]
    >>> name(points[1], Among.points(points, ["target", "jobs"]), style="prose")
    'the kernel target'
    """
    known = [factor for factor in among.telling if _is_known(factors.get(factor))]
    if style == "query":
        return " ".join(f"{factor}={as_text(factors[factor])}" for factor in known)
    phrases = {
        each: amount(each, factors[each], among.user_columns, spelt_out=each in among.spelt_out)
        for each in known
    }
    if "pattern" in phrases and factors.get("read_pct") in (0, 100):
        phrases.pop("read_pct", None)  # "Random read" says it already.
    if len(phrases) > 1 and factors.get("flush") == NO_FLUSH:
        phrases.pop("flush", None)  # It goes without saying.
    if style != "label" and "transport" in phrases and factors["transport"] == "pcie":
        phrases["transport"] = "local drives" if style == "aside" else "the local drive"
    if stack := [factor for factor in known if factor in _STACK]:
        phrases = _with_stack(phrases, stack, factors, style)
    is_worded = all(map(among.is_worded, phrases))
    return (" with " if style == "prose" and is_worded else ", ").join(phrases.values())


def full_names(
    points: Sequence[Factors], user_columns: UserColumns = None, *, style: Style = "label"
) -> list[str]:
    """A name of its own for each point, as in "Table 24: 8 connections".

    A point has its id as `point`, its `experiment`, its factors, and perhaps its table's `label`
    and its `planned_queue_depth`. It is named among those of its table or experiment, and that
    goes in front unless all share it. Points that would still have one name get their ids.
    """
    factors = _factors_in(points)
    groups = defaultdict(list)
    for point in points:
        groups[_heading(point)].append(point)
    among = {
        heading: Among.points(group, factors, user_columns) for heading, group in groups.items()
    }
    names = []
    for point in points:
        heading = _heading(point)
        text = name(point, among[heading], style=style)
        parts = [text] if text and len(groups) == 1 else [heading, text]
        names.append(": ".join(filter(None, parts)))
    uses = Counter(names)
    return [
        f"{text} ({point['point']})" if text and uses[text] > 1 else text or point["point"]
        for text, point in zip(names, points, strict=True)
    ]


def _with_stack(
    phrases: dict[str, str], stack: list[str], factors: Factors, style: Style
) -> dict[str, str]:
    """Rewords the target and the initiator, as each depends on the other and on the transport."""
    phrases = dict(phrases)
    is_pair = len(stack) == 2 and factors["target"] == factors["initiator"]
    if is_pair:
        del phrases["initiator"]
        both = value_text("target", factors["target"])
        if style == "label":
            phrases["target"] = f"{both} pair"
        elif style == "prose" and both == "kernel":
            phrases["target"] = both
        else:
            phrases["target"] = f"{both} at both ends"
    elif stack == ["initiator"] and factors.get("transport") not in FABRICS:
        phrases["initiator"] = phrases["initiator"].replace("initiator", "driver")
    first = next(iter(phrases))
    if style == "prose" and first in _STACK and not phrases[first].endswith("both ends"):
        phrases[first] = f"the {phrases[first]}"
    return phrases


def _factors_in(points: Sequence[Factors]) -> list[str]:
    """In the table's order: the standard factors, and then the others as they come."""
    keys = dict.fromkeys(key for point in points for key in point)
    others = (key for key in keys if key not in (*FACTORS, *NOT_FACTORS))
    return [*(factor for factor in FACTORS if factor in keys), *others]


def _heading(point: Factors) -> str:
    label = as_text(point.get("label"))
    return label.replace("; ", "/") if label else as_text(point.get("experiment")) or ""


def _as_planned(point: Factors, factor: str) -> Any:
    """Depths go by the plan, not by their rounding to whole jobs. Unknown is None."""
    if factor == "queue_depth" and _is_known(planned := point.get("planned_queue_depth")):
        return planned
    return value if _is_known(value := point.get(factor)) else None


def _is_known(value: object) -> bool:
    return value is not None and value == value  # NaN is not equal to itself.
