"""Lists of CPUs, as Linux writes them: `0-3,8`."""

import re
from collections.abc import Iterable

MAX_CPUS = 8192


def parse_cpus(text: str) -> list[int]:
    """The CPUs in the order written. Raises ValueError for anything but such a list."""
    cpus: dict[int, None] = {}
    for part in filter(None, text.replace(" ", "").split(",")):
        bounds = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not bounds or not int(bounds[1]) <= int(bounds[2] or bounds[1]) < MAX_CPUS:
            raise ValueError(f"'{text}' is not a list of CPUs such as 0-3,8")
        cpus.update(dict.fromkeys(range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1)))
    return list(cpus)


def format_cpus(cpus: Iterable[int]) -> str:
    return ",".join(map(str, cpus))
