"""Names that speak of a workload: factors that only name one, and files that hold another."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from posixpath import basename

from nvmelab.datasets.assembly import Assembly
from nvmelab.datasets.imported.grouping import ImportedRun
from nvmelab.model.columns import STANDARD, Row
from nvmelab.model.words import names_a_pattern

_WORKLOAD_FACTORS = frozenset({"workload", "job_name", "jobname"})
# These name the workload where nothing else says what it was.
_TEST_FACTORS = frozenset({"test", "test_name", "benchmark", "job", "operation"})
_DIRECTION = re.compile(r"(?<![a-z])(?:rand|random|seq|sequential)?(read|write)s?(?![a-z])")


def workload_factors(points: Collection[Row]) -> Iterator[str]:
    """The user's factors that name a workload, as `test` does with values such as "SeqR"."""
    values: dict[str, set[str]] = defaultdict(set)
    for point in points:
        for name in point.keys() - STANDARD.keys():
            if isinstance(point[name], str) and not name.endswith("_interval"):
                values[name].add(point[name])
    is_pattern_known = any(point.get("pattern") for point in points)
    for name, texts in values.items():
        is_called_so = name in _WORKLOAD_FACTORS or (name in _TEST_FACTORS and not is_pattern_known)
        if is_called_so or any(map(names_a_pattern, texts)):
            yield name


def warn_of_misnamed_files(runs: Sequence[ImportedRun], assembly: Assembly) -> None:
    """A name that says "read" is taken to mean it if most files with that word hold reads."""
    by_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for run in runs:
        part, pattern = run.parts[0], run.pooled.row.get("pattern") or ""
        said = set(_DIRECTION.findall(basename(part.path).lower()))
        held = pattern.removeprefix("rand")
        if len(said) == 1 and held in ("read", "write") and part.source == part.path:
            by_word[said.pop()].append((part.source, held))
    for word, files in by_word.items():
        wrong = [(source, held) for source, held in files if held != word]
        for source, held in wrong if 2 * len(wrong) <= len(files) > 1 else ():
            message = f"Its name says {word}, and it holds {held}s. What it holds is believed."
            assembly.find(
                "warning", "misnamed-file", source, message, "Check the job that made it."
            )
