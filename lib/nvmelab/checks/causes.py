"""How each finding doubts its points. A check declares that itself, and the loaders' are here."""

from nvmelab.checks.check import Doubt
from nvmelab.checks.findings import CHECKS

CAVEAT = "caveat"

_CAUSES = {
    "limit-stalls": "Runs that stalled are left out at {}.",
    "misnamed-file": "A file's name contradicts what it holds at {}.",
    "factor-conflict": "A file contradicts what was stated of it at {}.",
    "repeats-differ": "The repeats did not run with the same options at {}.",
    "not-converged": "The repeats did not reach the precision that was asked at {}.",
    "not-warmed-up": "The warm-up did not reach a steady state at {}.",
    "damaged-file": "A file is damaged at {}.",
    "checksum": "A file changed after the campaign was packed at {}.",
    "run-not-ok": "A run did not end well at {}.",
    "jobs-overlap": "Jobs that are added up did not run at the same time throughout {}.",
    "lines-together": "A log's parts were taken to be jobs that ran together at {}.",
    "mix-missed": "The share of reads was not as asked at {}.",
    "idle-device": "A core completed no I/O on one of its namespaces at {}.",
    "look-alike": "Some results have the same factors, and nothing says how they relate.",
    "short-row": "A row of a table lacks cells at {}.",
    "ambiguous-template": "A template fits the path in two ways at {}.",
    "jobs-as-cores": "Polling threads are not counted as cores at {}.",
    "no-capture": "No CPU capture was found for {}.",
    **dict.fromkeys(
        ("cpu-count", "cpu-since-boot", "cpu-subset", "cpus-offline"),
        "The CPU capture may give the wrong busy cores at {}.",
    ),
}
DOUBT_BY_CHECK: dict[str, Doubt | None] = {
    **{each.name: each.doubt for each in CHECKS},
    **{name: Doubt(text) for name, text in _CAUSES.items()},
    CAVEAT: Doubt("A caveat rules out conclusions from {}.", CAVEAT),
    "not-steady": Doubt("The rounds never reached a steady state at {}.", CAVEAT),
    # It is dropped as its run is loaded, so the point's other results can be used.
    "impossible-clat": Doubt(
        "Completion latency is impossible at {}, where IOPS and mean latency stand.", "warning"
    ),
    "column-name": None,  # How a column is taken bears on no point's numbers.
}


def doubt_of(check: str) -> Doubt | None:
    """None if its findings doubt no point. A note never does."""
    return DOUBT_BY_CHECK.get(check, Doubt(f"The check {check} doubts {{}}."))


def cause(check: str, points: str) -> str:
    doubt = doubt_of(check)
    return doubt.cause.format(points) if doubt else ""
