"""Parts a title such as "SPDK latency (us)" into the result and the case that it is of."""

import re
from functools import lru_cache
from itertools import combinations

from nvmelab.formats.tables.titles import is_ours, read_title
from nvmelab.formats.values import column_name

_STATISTICS = (
    "avg|average|mean|median|min|minimum|max|maximum|peak|std|stdev|stddev|dev|sd|cv|ci|low|high"
    r"|p\d[\d_]*|\d[\d_]*th"
)
_STATISTIC = re.compile(rf"(?:(?:{_STATISTICS})(?:_|$))+")
_NO_CASE = re.compile(
    rf"(?:^|_)(?:{_STATISTICS}|total|sum|ratio|speed_?up|gain|change|diff|difference|delta|vs"
    r"|improvement|overhead|pct|percent|per|limit|cap|offered|price|cost|interval|notes?)(?:_|$)"
)
_WORD = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|[^\s_,:()\[\]]+")
# Spares the search where it cannot succeed.
_OF_A_RESULT = re.compile(r"ops|bw|bandw|throughp|speed|lat|resp|p_?\d|\dth|[b/_]p?_?s", re.I)
_MAX_WORDS = 12


def is_statistic(text: str) -> bool:
    return bool(_STATISTIC.fullmatch(column_name(text)))


def is_case(text: str) -> bool:
    """Whether it can name a system, a load or a run, unlike "Max", "Speedup" and "Change %"."""
    is_share = "%" in text and not re.search(r"\d ?%", text)
    return bool(text) and not is_share and not _NO_CASE.search(column_name(text))


@lru_cache(maxsize=1024)
def split_case(text: str) -> tuple[str, str] | None:
    """The longest title of a rate or a latency within the text, and the other words."""
    words = _WORD.findall(text)
    if len(words) > _MAX_WORDS or not _OF_A_RESULT.search(text):
        return None
    # The result is a stretch of words, or lies around one, as in "Latency SPDK (us)".
    splits = []
    for start, end in combinations(range(len(words) + 1), 2):
        inside, outside = words[start:end], words[:start] + words[end:]
        splits += [(inside, outside), (outside, inside)]
    for result, others in sorted(splits, key=lambda split: -len(split[0])):
        if _is_rate_or_latency(title := " ".join(result)):
            return title, " ".join(word.strip("()[]") for word in others).strip(" -–—")
    return None


def _is_rate_or_latency(text: str) -> bool:
    title = read_title(text, {})
    # In "random read latency", "read" belongs to the case.
    is_plain = re.fullmatch(r"iops|bw_mibps|[cs]?lat_mean_us|p[\d_]+us", title.name)
    return bool(is_plain) and is_ours(title) and not (title.scale is None and "speed" in text)
