"""Whether results whose names differ only in a number are repeats, or ran at the same time."""

import re
from statistics import median

from nvmelab.datasets.imported import series
from nvmelab.datasets.imported.inference import vocabulary as words
from nvmelab.datasets.imported.parts import Part
from nvmelab.datasets.templates import HOST, REPEAT
from nvmelab.formats.records import Load

# The results that differ only in the number, by that number.
Group = dict[int, Part]

_PER_HOST = re.compile(
    rf"{words.IDLE_OPTIONS.pattern}"
    r"|filename|directory|offset|hostnqn|cpus_allowed|numa_\w+|spdk_\w*conf"
)


def relation(key: str, groups: list[Group]) -> str:
    """REPEAT, HOST or nothing. `key` is the word that goes with the number, if any."""
    if key in words.REPEAT_KEYS:
        # bench-fio numbers the writes that fill a drive in this way.
        parts = (part for group in groups for part in group.values())
        return "" if any(part.load.factors.get("experiment") for part in parts) else REPEAT
    is_counter = not key or key in words.COUNTING_KEYS
    if not is_counter and key not in words.INITIATOR_KEYS | words.HOST_KEYS:
        return ""
    numbers = sorted({number for group in groups for number in group})
    # Hosts keep the numbers that they have in the rack, such as "node11" and "node14".
    counts_up = numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers)
    if is_counter and not counts_up and key not in words.ROUND_KEYS:
        return ""
    good = [
        {number: part.load for number, part in sorted(group.items()) if series.iops_of(part.load)}
        for group in groups
    ]
    if not (several := [group for group in good if len(group) > 1]):
        return ""
    loads = [list(group.values()) for group in several]
    iops = [{n: series.iops_of(load) for n, load in group.items()} for group in several]
    if not is_counter:
        are_hosts = key in words.INITIATOR_KEYS or _options_agree(loads, _PER_HOST)
        met = all(series.ran_together(each, series.LOOSE_OVERLAP) for each in loads)
        return HOST if are_hosts and met else ""
    if all(map(series.ran_together, loads)):
        is_even = median(map(series.spread, iops)) < series.NUMBERED.wide_spread
        return HOST if is_even and _options_agree(loads, _PER_HOST) and _took_turns(loads) else ""
    if not all(map(series.ran_in_turn, loads)):
        return ""
    steady = list(map(series.after_warm_up, iops))
    if key in words.ROUND_KEYS and steady != iops:
        return REPEAT
    if any(len(each) > 2 and series.moves(each, series.NUMBERED.wide_spread) for each in iops):
        return ""
    is_same_command = _options_agree(loads, words.IDLE_OPTIONS)
    return REPEAT if is_same_command and series.are_repeats(iops, series.NUMBERED) else ""


def _took_turns(groups: list[list[Load]]) -> bool:
    """Different points cannot run at once, so clocks that say so show nothing."""
    return len({round(min(load.clock_s or 0 for load in loads)) for loads in groups}) == len(groups)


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
