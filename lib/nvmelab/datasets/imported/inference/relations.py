"""Whether results whose names differ only in a number are repeats, or ran at the same time."""

import math
import re
from collections import defaultdict
from itertools import pairwise
from statistics import fmean, median

from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.parts import Part
from nvmelab.datasets.templates import HOST, REPEAT
from nvmelab.formats.records import DAY_S, Load

# The results that differ only in the number, by that number.
Group = dict[int, Part]

# Of the highest IOPS to the lowest, in the usual group of repeats and in all but a tenth of them.
_USUAL_SPREAD, _WIDE_SPREAD = 1.15, 1.5
# A number that moves IOPS by more than this, beyond the noise, is a factor.
_LEAST_EFFECT = 0.03
_MIN_OVERLAP = 0.8
_UNTOLD = re.compile(r"name|description|output.*|write_\w+_log|randseed")
_PER_HOST = re.compile(
    rf"{_UNTOLD.pattern}|filename|directory|offset|hostnqn|cpus_allowed|numa_\w+|spdk_\w*conf"
)


def relation(key: str, groups: list[Group]) -> str:
    """REPEAT, HOST or nothing. `key` is the word that goes with the number, if any."""
    parts = [part for group in groups for part in group.values()]
    if key in words.REPEAT_KEYS:
        # bench-fio numbers the writes that fill a drive in this way.
        filling = any(part.load.factors.get("experiment") for part in parts)
        return "" if filling else REPEAT
    counting = not key or key in words.COUNTING_KEYS
    if not counting and key not in words.INITIATOR_KEYS | words.HOST_KEYS:
        return ""
    numbers = sorted({number for group in groups for number in group})
    # Hosts keep the numbers that they have in the rack, such as "node11" and "node14".
    counts_up = numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers)
    if counting and not counts_up:
        return ""
    good = [{n: part.load for n, part in group.items() if _iops(part.load)} for group in groups]
    several = [dict(sorted(group.items())) for group in good if len(group) > 1]
    if not several:
        return ""
    loads = [list(group.values()) for group in several]
    together = {_ran_together(group) for group in loads}
    if key in words.INITIATOR_KEYS and counts_up:
        return "" if False in together else HOST
    if together == {True} and _options_agree(loads, _PER_HOST) and _clocks_are_real(loads):
        return HOST if not counting or median(map(_spread, loads)) < _WIDE_SPREAD else ""
    in_turn = counting and all(map(_ran_in_turn, loads))
    return REPEAT if in_turn and _options_agree(loads, _UNTOLD) and _results_agree(several) else ""


def _iops(load: Load) -> float:
    return sum(flow.iops or 0 for flow in load.flows) if load.status == "ok" else 0


def _spread(loads: list[Load]) -> float:
    rates = list(map(_iops, loads))
    return max(rates) / min(rates)


def _ends_s(loads: list[Load]) -> list[float] | None:
    """When each ended. fio's text gives only the time of day, so those count from the first."""
    if all(load.end_s for load in loads):
        return [load.end_s or 0 for load in loads]
    if any(load.local_end_s is None for load in loads):
        return None
    first_s = (loads[0].local_end_s or 0) - DAY_S / 2
    return [((load.local_end_s or 0) - first_s) % DAY_S + first_s for load in loads]


def _ran_together(loads: list[Load]) -> bool | None:
    if not (ends := _ends_s(loads)) or not (runtime_s := loads[0].runtime_s):
        return None
    return max(ends) - min(ends) <= (1 - _MIN_OVERLAP) * runtime_s


def _ran_in_turn(loads: list[Load]) -> bool:
    ends = _ends_s(loads) or [0, 0]
    # A report's time is rounded down to the second.
    return all(
        later > earlier and later - earlier >= (load.runtime_s or math.inf) - 1
        for (earlier, later), load in zip(pairwise(ends), loads[1:], strict=False)
    )


def _clocks_are_real(groups: list[list[Load]]) -> bool:
    """Copies of one file all have its time, whereas different points cannot run at once."""
    ends = [_ends_s(loads) or [] for loads in groups]
    if len(groups) == 1:
        return len(set(ends[0])) > 1
    return len({round(min(each)) for each in ends}) == len(groups)


def _options_agree(groups: list[list[Load]], free: re.Pattern[str]) -> bool:
    for first, *others in groups:
        for load in others:
            differing = {name for name, _ in first.options.items() ^ load.options.items()}
            if not all(map(free.fullmatch, differing)):
                return False
            if load.name != first.name and _letters(load.name) != _letters(first.name):
                return False
    return True


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name))


def _results_agree(groups: list[dict[int, Load]]) -> bool:
    spreads = sorted(_spread(list(group.values())) for group in groups)
    if median(spreads) > _USUAL_SPREAD or spreads[int(0.9 * len(spreads))] > _WIDE_SPREAD:
        return False
    departures = defaultdict(list)
    for group in groups:
        logs = {number: math.log(_iops(load)) for number, load in group.items()}
        centre = fmean(logs.values())
        for number, value in logs.items():
            departures[number].append(value - centre)
    effects = {n: fmean(values) for n, values in departures.items() if len(values) > 1}
    if len(effects) < 2:
        return True
    noise = [value - effect for n, effect in effects.items() for value in departures[n]]
    error = math.sqrt(fmean(each**2 for each in noise) * len(effects) / len(noise))
    return max(effects.values()) - min(effects.values()) < max(_LEAST_EFFECT, 6 * error)
